#pragma once

#include <stdexcept>

namespace asr::app {

/// Thrown when command-line options are invalid or contradict each other. The exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace asr::app

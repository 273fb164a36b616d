#pragma once

#include <stdexcept>

namespace asr::app {

/// Options that make no sense together; the exit status is 2.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace asr::app

#pragma once

#include <stdexcept>

namespace asr {

/// What the libraries throw. The message names the op and its shapes, or the file and line.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The pool's limit or the device's memory is exhausted. The context stays usable.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

}  // namespace asr

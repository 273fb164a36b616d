#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace asr {

/// The cause of an error, so that a caller can react without reading its message.
enum class ErrorKind : std::uint8_t {
  invalid_input,  ///< An argument, a setting or the contents of a file are wrong.
  not_found,      ///< A file, a folder or a hub model does not exist.
  unsupported,    ///< The input is valid, but this model or this build cannot handle it.
  io,             ///< The operating system refused to read, write or start something.
  network,        ///< A download failed, or another process of a training job was lost.
  device,         ///< A GPU or one of its libraries is missing or has failed.
  out_of_memory,
  numerical,  ///< A computation gave NaN or infinity.
  cancelled,  ///< The caller asked the work to stop.
};

/// The exception that the libraries throw. `what()` is the message, then "; " and the hint if there is one.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message) : Error(ErrorKind::invalid_input, message) {}
  /// `setting` must be a string literal.
  Error(ErrorKind kind, const std::string& message, const std::string& hint = {},
        std::string_view setting = {})
      : std::runtime_error(hint.empty() ? message : message + "; " + hint),
        kind_(kind),
        message_size_(message.size()),
        setting_(setting) {}

  ErrorKind kind() const { return kind_; }
  /// What went wrong. It names the op and its shapes, or the file and line.
  std::string message() const { return std::string(what()).substr(0, message_size_); }
  /// What to do about it. Empty if there is no advice.
  std::string hint() const {
    const std::string all = what();
    return all.size() > message_size_ ? all.substr(message_size_ + 2) : "";
  }
  /// The option that the hint is about, such as "max_seconds", for a front end to spell in its own way.
  /// Empty if there is none.
  std::string_view setting() const { return setting_; }

  /// A copy whose message starts with "PLACE: ".
  Error at(const std::string& place) const { return {kind_, place + ": " + message(), hint(), setting_}; }

 private:
  ErrorKind kind_;
  std::size_t message_size_;
  std::string_view setting_;
};

/// The pool's limit or the device's memory is exhausted. The context stays usable.
class OutOfMemory : public Error {
 public:
  explicit OutOfMemory(const std::string& message, const std::string& hint = {},
                       std::string_view setting = {})
      : Error(ErrorKind::out_of_memory, message, hint, setting) {}
};

}  // namespace asr

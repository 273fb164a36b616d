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
  /// Returns what went wrong, naming the op and its shapes, or the file and line.
  std::string message() const { return std::string(what()).substr(0, message_size_); }
  /// Returns advice on how to fix the error, or an empty string if there is none.
  std::string hint() const {
    const std::string all = what();
    return all.size() > message_size_ ? all.substr(message_size_ + 2) : "";
  }
  /// Returns the option that the hint is about, such as "max_seconds", or an empty string if there is none. A
  /// front end spells it in its own way, such as --max-seconds.
  std::string_view setting() const { return setting_; }

  /// Returns a copy of this error whose message starts with "PLACE: ".
  Error at(const std::string& place) const { return {kind_, place + ": " + message(), hint(), setting_}; }

 private:
  ErrorKind kind_;
  std::size_t message_size_;
  std::string_view setting_;
};

/// Thrown when the memory pool's limit or the device's memory is exhausted. The context stays usable.
class OutOfMemory : public Error {
 public:
  explicit OutOfMemory(const std::string& message, const std::string& hint = {},
                       std::string_view setting = {})
      : Error(ErrorKind::out_of_memory, message, hint, setting) {}
};

}  // namespace asr

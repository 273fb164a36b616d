#pragma once

// HTTP requests and replies, apart from the library that carries them.

#include <exception>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>

namespace asr::server {

struct RequestHead {
  std::string method;
  std::string target;                          ///< The path, and any query.
  std::map<std::string, std::string> headers;  ///< The names are in lower case.

  std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
  /// Returns an empty string for a header that is absent.
  std::string_view header(const std::string& name) const;
};

struct Reply {
  int status = 200;
  std::string content_type = "application/json";
  std::string body;
  std::map<std::string, std::string> headers;

  double audio_seconds = 0;  ///< The audio that was transcribed for it.
  std::string log_line;      ///< Set if the server itself has failed.
};

/// nginx's status for a client that left before its reply. It appears only in the metrics.
constexpr int client_left_status = 499;

/// A request that the server will not carry out. `code` and `param` are the fields of OpenAI's errors.
class Refusal : public std::runtime_error {
 public:
  Refusal(int http_status, std::string error_code, const std::string& message, std::string parameter = {})
      : std::runtime_error(message),
        status(http_status),
        code(std::move(error_code)),
        param(std::move(parameter)) {}

  int status;
  std::string code;
  std::string param;
};

/// Turns any exception into an error in OpenAI's format. `file_name` is kept out of the log.
Reply error_reply(const std::exception_ptr& error, std::string_view file_name = {});

std::string ascii_lower_case(std::string_view text);

}  // namespace asr::server

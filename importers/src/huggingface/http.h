#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "asr/core/function_ref.h"

namespace asr::huggingface {

struct Request {
  std::string url;
  std::string token;          ///< Sent to the URL's own host alone.
  std::string certificates;   ///< A file of them, or empty for the system's.
  long timeout_seconds = 10;  ///< To connect, and then of silence.
};

struct Response {
  long status = 0;
  /// Of the last answer, and those that start "x-" of the first that has them. Names are in lower case.
  std::map<std::string, std::string, std::less<>> headers;
  std::string failure;          ///< Why the exchange broke off, if it did.
  bool is_unreachable = false;  ///< No server was found, or trusted; trying again would not help.

  std::string header(std::string_view name) const;
};

/// Both follow redirects.
Response head(const Request& request);
/// Asks for the bytes from `offset` on, and calls `take(their offset, bytes)`. A server may start from 0
/// instead.
Response get(const Request& request, std::int64_t offset,
             FunctionRef<void(std::int64_t, std::string_view)> take);

}  // namespace asr::huggingface

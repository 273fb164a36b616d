#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "asr/core/function_ref.h"

namespace asr::hub {

struct Request {
  std::string url;
  std::string token;          ///< A bearer token. It is sent only to the URL's host, not to a redirect's.
  std::string certificates;   ///< The path of a CA bundle. Empty to use the system's certificates.
  long timeout_seconds = 10;  ///< The limit on connecting, and then on any period in which no data arrives.
};

struct Response {
  long status = 0;  ///< The HTTP status code. Zero if no response arrived.
  /// The headers of the final response, by lower-case name. Headers that start with "x-" are also kept from
  /// redirects, and for those the first value counts.
  std::map<std::string, std::string, std::less<>> headers;
  std::string failure;  ///< libcurl's error message. Empty if the transfer completed.
  /// True if the request failed in a way that a retry would not cure, such as an untrusted certificate.
  bool failed_permanently = false;
  /// True if the host's name did not resolve, the connection was refused, or no response came in time.
  bool could_not_connect = false;

  /// The value of a header, or an empty string if the response lacks it.
  std::string header(std::string_view name) const;
};

/// Sends a HEAD request, and follows redirects.
Response head(const Request& request);
/// Sends a GET request for the bytes from `offset` on, and follows redirects. Calls `take(position, bytes)`
/// for each piece that arrives. A server that ignores the range starts from position 0.
Response get(const Request& request, std::int64_t offset,
             FunctionRef<void(std::int64_t, std::string_view)> take);

}  // namespace asr::hub

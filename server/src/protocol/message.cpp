#include "protocol/message.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "asr/core/error.h"
#include "asr/inference/escaping.h"

namespace asr::server {
namespace {

Refusal refusal_for(const Error& error) {
  if (error.setting() == "max_seconds")
    return {413, "audio_too_long",
            error.message() + "; split it, or start the server with a higher --max-seconds", "file"};
  switch (error.kind()) {
    case ErrorKind::invalid_input:
    case ErrorKind::not_found: return {400, "invalid_value", error.what(), std::string(error.setting())};
    case ErrorKind::unsupported:
      return {400, "unsupported_value", error.what(), std::string(error.setting())};
    case ErrorKind::cancelled: return {client_left_status, "cancelled", error.what()};
    case ErrorKind::out_of_memory: return {503, "out_of_memory", error.what()};
    default: return {500, "internal_error", error.what()};
  }
}

Refusal refusal_for(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Refusal& refusal) {
    return refusal;
  } catch (const Error& error) {
    return refusal_for(error);
  } catch (const std::bad_alloc&) {
    return {503, "out_of_memory", "the server is out of memory; try again later"};
  } catch (const std::exception& error) {
    return {500, "internal_error", error.what()};
  }
}

}  // namespace

std::string_view RequestHead::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found != headers.end() ? found->second : std::string_view();
}

Reply error_reply(const std::exception_ptr& error, std::string_view file_name) {
  using Json = nlohmann::ordered_json;
  const Refusal refusal = refusal_for(error);
  const char* const client_type = refusal.status == 429 ? "rate_limit_error" : "invalid_request_error";
  const Json details{{"message", refusal.what()},
                     {"type", refusal.status >= 500 ? "server_error" : client_type},
                     {"param", refusal.param.empty() ? Json() : Json(refusal.param)},
                     {"code", refusal.code}};
  Reply reply{.status = refusal.status, .body = json_text({{"error", details}}) + "\n"};
  if (refusal.status == 401) reply.headers["WWW-Authenticate"] = "Bearer";
  if (refusal.status == 429 || refusal.status == 503) reply.headers["Retry-After"] = "1";
  if (refusal.code == "internal_error" || refusal.code == "out_of_memory") {
    std::string_view message = refusal.what();
    if (message.starts_with(file_name)) message.remove_prefix(file_name.size());
    reply.log_line =
        fmt::format("a request failed{}{}", message.starts_with(':') ? "" : ": ", printable(message));
  }
  return reply;
}

std::string ascii_lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

}  // namespace asr::server

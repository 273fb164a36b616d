#include "protocol/access.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "asr/core/parse.h"

namespace asr::server {
namespace {

bool names_loopback(std::string_view host) {
  if (host.starts_with("[::1]")) return host.size() == 5 || host[5] == ':';
  host = host.substr(0, host.find(':'));
  return host == "localhost" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos);
}

// Its time does not depend on how much of the key is right.
bool is_same_key(std::string_view given, std::string_view key) {
  unsigned differences = given.size() == key.size() ? 0 : 1;
  for (std::size_t i = 0; i < given.size(); ++i)
    differences |= static_cast<unsigned char>(given[i] ^ key[i % key.size()]);
  return differences == 0;
}

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* const digits = text.data() + at + 1;
    const bool is_escape = text[at] == '%' && at + 2 < text.size() &&
                           std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    decoded += is_escape ? static_cast<char>(byte) : text[at];
    at += is_escape ? 2 : 0;
  }
  return decoded;
}

// The rest of the first item of a list that starts with the prefix.
std::string item_after(std::string_view list, char separator, std::string_view prefix) {
  while (!list.empty()) {
    const std::size_t end = std::min(list.find(separator), list.size() - 1);
    const std::string_view item = trimmed(list.substr(0, list.find(separator)));
    if (item.starts_with(prefix)) return percent_decoded(item.substr(prefix.size()));
    list.remove_prefix(end + 1);
  }
  return {};
}

}  // namespace

void require_allowed_source(const RequestHead& request, bool has_api_key) {
  const std::string host = ascii_lower_case(request.header("host"));
  const bool is_proxied =
      std::ranges::any_of(std::array{"forwarded", "x-forwarded-for", "x-real-ip"},
                          [&](const char* name) { return request.headers.contains(name); });
  if (!has_api_key && (is_proxied || !names_loopback(host))) {
    throw Refusal(
        403, "host_not_allowed",
        "without an API key, this server answers only at localhost, and not through a proxy; start it "
        "with --api-key-file");
  }
  const std::string origin = ascii_lower_case(request.header("origin"));
  const std::string_view site = request.header("sec-fetch-site");
  const bool is_link_to_page =
      request.method == "GET" && request.path() == "/" && request.header("sec-fetch-dest") == "document";
  // Some WebSocket libraries send an origin that starts with ws://, which no page has.
  const bool is_own_origin =
      origin.ends_with("://" + host) && origin.find("://") + 3 + host.size() == origin.size();
  const bool is_foreign =
      request.headers.contains("origin") ? !is_own_origin : site == "cross-site" || site == "same-site";
  if (is_foreign && !is_link_to_page) {
    throw Refusal(403, "origin_not_allowed",
                  "pages of other sites may not use this server; serve your page and it from one origin, "
                  "through a proxy that keeps the Host header");
  }
}

void require_api_key(const RequestHead& request, std::string_view api_key, bool is_websocket) {
  if (api_key.empty()) return;
  constexpr std::string_view scheme = "bearer ";
  const std::string_view authorization = request.header("authorization");
  if (ascii_lower_case(authorization).starts_with(scheme) &&
      is_same_key(trimmed(authorization.substr(scheme.size())), api_key))
    return;
  const std::string_view query =
      std::string_view(request.target).substr(std::min(request.path().size() + 1, request.target.size()));
  if (is_websocket &&
      (is_same_key(item_after(query, '&', "api_key="), api_key) ||
       is_same_key(item_after(request.header("sec-websocket-protocol"), ',', "api-key."), api_key)))
    return;
  throw Refusal(401, "invalid_api_key",
                "the API key is missing or wrong; send it as Authorization: Bearer KEY");
}

}  // namespace asr::server

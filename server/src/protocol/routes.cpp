#include "protocol/routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "asr/inference/escaping.h"
#include "protocol/access.h"

namespace asr::server {
namespace {

struct PageFile {
  std::string_view path;
  std::string_view contents;
};

constexpr std::array page_files{
#include "page_files.inc"
};

// Returns null if the page has no such file.
const PageFile* find_page_file(std::string_view path) {
  const auto* const found =
      std::ranges::find(page_files, path == "/" ? "/index.html" : path, &PageFile::path);
  return found != page_files.end() ? found : nullptr;
}

Reply page_reply(const PageFile& file) {
  const std::string_view extension = file.path.substr(file.path.rfind('.') + 1);
  return {
      .content_type = "text/" + std::string(extension == "js" ? "javascript" : extension) + "; charset=utf-8",
      .body = std::string(file.contents),
      .headers = {{"Content-Security-Policy",
                   "default-src 'self'; media-src blob:; img-src data:; base-uri 'none'; form-action 'none'; "
                   "frame-ancestors 'none'; require-trusted-types-for 'script'"},
                  {"Referrer-Policy", "same-origin"}}};
}

// A request may name any model, so every name describes the one that is served.
Reply models_reply(std::string_view path, const ServedModel& model) {
  const nlohmann::ordered_json entry{{"id", model.name()},
                                     {"object", "model"},
                                     {"created", 0},
                                     {"owned_by", "asr"},
                                     {"streams", model.can_stream()}};
  const nlohmann::ordered_json list{{"object", "list"}, {"data", nlohmann::ordered_json::array({entry})}};
  return {.body = json_text(path == "/v1/models" ? list : entry) + "\n"};
}

}  // namespace

std::string_view route_name(Route route) {
  constexpr std::array names{"unknown",   "page",           "health",       "metrics", "models",
                             "subtitles", "transcriptions", "translations", "live"};
  return names.at(static_cast<std::size_t>(route));
}

// Vosk's clients connect to any path.
Route route_of(const RequestHead& request, bool is_websocket) {
  const std::string_view path = request.path();
  if (is_websocket) return path.starts_with("/v1/") ? Route::unknown : Route::live;
  if (path == "/v1/audio/transcriptions") return Route::transcriptions;
  if (path == "/v1/audio/translations") return Route::translations;
  if (path == "/v1/models" || path.starts_with("/v1/models/")) return Route::models;
  if (path == "/subtitles") return Route::subtitles;
  if (path == "/health") return Route::health;
  if (path == "/metrics") return Route::metrics;
  return find_page_file(path) != nullptr ? Route::page : Route::unknown;
}

bool takes_upload(Route route) {
  return route == Route::transcriptions || route == Route::translations || route == Route::subtitles;
}

void require_allowed(Route route, const RequestHead& request, std::string_view api_key) {
  require_allowed_source(request, !api_key.empty());
  if (route == Route::unknown) {
    throw Refusal(
        404, "unknown_url",
        "there is nothing at this path; post recordings to /v1/audio/transcriptions, and end an OpenAI "
        "client's base URL with /v1");
  }
  if (route != Route::page && route != Route::health) require_api_key(request, api_key, route == Route::live);
  if (takes_upload(route) ? request.method != "POST" : request.method != "GET" && request.method != "HEAD")
    throw Refusal(405, "method_not_allowed",
                  takes_upload(route) ? "this path takes only POST" : "this path takes only GET");
}

Reply answer_get(Route route, const RequestHead& request, const ServedModel& model, const Metrics& metrics) {
  if (route == Route::health) return {.body = "{\"status\":\"ok\"}\n"};
  if (route == Route::metrics) return {.content_type = "text/plain; version=0.0.4", .body = metrics.text()};
  if (route == Route::models) return models_reply(request.path(), model);
  return page_reply(*find_page_file(request.path()));
}

}  // namespace asr::server

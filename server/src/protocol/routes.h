#pragma once

#include <cstdint>

#include "asr/server/served_model.h"
#include "protocol/message.h"
#include "protocol/metrics.h"

namespace asr::server {

enum class Route : std::uint8_t {
  unknown,
  page,
  health,
  metrics,
  models,
  subtitles,
  transcriptions,
  translations,
  live
};

std::string_view route_name(Route route);
Route route_of(const RequestHead& request, bool is_websocket);
bool takes_upload(Route route);

/// Throws a `Refusal` if the request has no route, the wrong method or no right to be answered.
void require_allowed(Route route, const RequestHead& request, std::string_view api_key);

/// Answers a route that takes neither an upload nor a WebSocket.
Reply answer_get(Route route, const RequestHead& request, const ServedModel& model, const Metrics& metrics);

}  // namespace asr::server

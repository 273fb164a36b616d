#pragma once

#include "protocol/message.h"

namespace asr::server {

/// Throws a `Refusal` if the request comes from another site's page. Without an API key, it also refuses
/// whatever was addressed to another name than this machine's: DNS rebinding, or a proxy.
void require_allowed_source(const RequestHead& request, bool has_api_key);

/// Throws a `Refusal` unless the request has the key, or the key is empty. It may be a bearer token, or for a
/// WebSocket also the query parameter `api_key` or the subprotocols `vosk, api-key.KEY`.
void require_api_key(const RequestHead& request, std::string_view api_key, bool is_websocket);

}  // namespace asr::server

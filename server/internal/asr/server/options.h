#pragma once

#include <cstddef>
#include <string>

#include "asr/models/stream.h"

namespace asr::server {

/// docs/server.md describes each limit, and the refusal that enforces it.
struct ServerOptions {
  std::string host = "127.0.0.1";
  int port = 8000;      ///< 0 takes any free port.
  std::string api_key;  ///< It may be empty only if `host` is a loopback address.

  std::size_t max_upload_bytes = std::size_t{256} << 20U;
  double max_seconds = 4 * 3600;  ///< The longest recording.
  int max_requests = 64;          ///< Recordings that are being transcribed, or wait for their turn.
  int max_streams = 4;            ///< Live streams.
  double idle_seconds = 30;
  /// Telephone systems keep a stream open, and silent, while they play prompts.
  double stream_idle_seconds = 600;

  int stream_rate = 8000;     ///< The sample rate of a live stream that states none, which is Vosk's default.
  StreamOptions endpointing;  ///< Its sample rate is unused.
};

}  // namespace asr::server

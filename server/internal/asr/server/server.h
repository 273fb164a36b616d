#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "asr/server/options.h"
#include "asr/server/served_model.h"

namespace asr::server {

/// Serves OpenAI's transcription API, Vosk's WebSocket protocol and a page, on one port.
class Server {
 public:
  /// Binds the address, so that a port in use is reported before a model is loaded.
  explicit Server(ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  /// Serves until `should_stop` is true, and then finishes the requests that were accepted. `log` gets the
  /// address and the server's own failures, but nothing that a client sent.
  void run(ServedModel& model, const std::function<bool()>& should_stop,
           const std::function<void(std::string_view)>& log);

 private:
  class Listener;

  std::unique_ptr<Listener> listener_;
};

}  // namespace asr::server

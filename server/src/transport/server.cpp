#include "asr/server/server.h"

#include "asr/core/check.h"
#include "asr/core/socket.h"
#include "transport/connection.h"

namespace asr::server {
namespace {

// With FFmpeg's pipes, this fits the usual limit of 1024 open files.
constexpr std::int64_t usual_max_connections = 512;

asio::ip::address address_of(const std::string& host) {
  ErrorCode error;
  const asio::ip::address address = asio::ip::make_address(host == "localhost" ? "127.0.0.1" : host, error);
  require(!error, for_setting("host"),
          "\"{}\" is no IP address; give one such as 127.0.0.1, or 0.0.0.0 for all of them", host);
  return address;
}

}  // namespace

class Server::Listener {
 public:
  explicit Listener(ServerOptions options) : options_(std::move(options)) {
    const asio::ip::tcp::endpoint endpoint(address_of(options_.host),
                                           static_cast<std::uint16_t>(options_.port));
    require(endpoint.address().is_loopback() || !options_.api_key.empty(), for_setting("api_key_file"),
            "other machines can reach {}, so the server needs an API key; set ASR_API_KEY, or give a file "
            "that holds one",
            options_.host);
    attempt(endpoint, [&] {
      acceptor_.open(endpoint.protocol());
      acceptor_.set_option(asio::socket_base::reuse_address(true));
      acceptor_.bind(endpoint);
    });
  }

  void run(ServedModel& model, const std::function<bool()>& should_stop,
           const std::function<void(std::string_view)>& log) {
    const asio::ip::tcp::endpoint endpoint = acceptor_.local_endpoint();
    attempt(endpoint, [&] { acceptor_.listen(); });
    Service& service = service_.emplace(options_, model, log);
    log("listening on http://" + text_of(endpoint));
    const auto rethrow = [](const std::exception_ptr& error) {
      if (error) std::rethrow_exception(error);
    };
    asio::co_spawn(io_, accept_connections(service), rethrow);
    asio::co_spawn(io_, watch(service, should_stop), rethrow);
    // Workers use the model, so they are joined even if the network thread fails.
    const std::shared_ptr<void> joining(nullptr, [&](void*) {
      service.request_workers.join();
      service.stream_workers.join();
    });
    io_.run();
  }

 private:
  static std::string text_of(const asio::ip::tcp::endpoint& endpoint) {
    return (std::ostringstream() << endpoint).str();
  }

  static void attempt(const asio::ip::tcp::endpoint& endpoint, const std::function<void()>& step) {
    try {
      step();
    } catch (const boost::system::system_error& error) {
      fail({ErrorKind::io, "port"}, "cannot listen on {} ({}); choose another port or host",
           text_of(endpoint), error.code().message());
    }
  }

  // Closes the connection that has waited longest for a request, so that idle clients cannot lock others out.
  static bool evict_idle_connection(const Service& service) {
    Connection* oldest = nullptr;
    for (Connection* each : service.connections) {
      if (each->awaits_request && (oldest == nullptr || each->deadline < oldest->deadline)) oldest = each;
    }
    // One that has only just arrived is not idle.
    if (oldest == nullptr || oldest->deadline > seconds_from_now(service.options.idle_seconds - 0.5))
      return false;
    oldest->awaits_request = false;
    oldest->expire_in(0);
    return true;
  }

  Task<> accept_connections(Service& service) {
    const std::int64_t most = std::max<std::int64_t>(
        usual_max_connections, 2 * (std::int64_t{options_.max_requests} + options_.max_streams));
    asio::steady_timer pause(io_);
    while (!service.is_stopping) {
      ErrorCode error;
      Socket socket(io_);
      co_await acceptor_.async_accept(socket, redirect_error_to(error));
      if (error) {
        pause.expires_after(std::chrono::milliseconds(50));  // The process may be out of file descriptors.
        co_await pause.async_wait(redirect_error_to(error));
        continue;
      }
      const bool is_over_limit = service.metrics.connections >= most && !evict_idle_connection(service);
      // Even a refusal holds its socket for a moment, so a flood is only closed.
      if (service.metrics.connections >= most + 128) continue;
      asio::co_spawn(io_, serve_http(std::make_shared<Connection>(service, std::move(socket)), is_over_limit),
                     asio::detached);
    }
  }

  // Enforces the connections' deadlines, and stops the server.
  Task<> watch(Service& service, std::function<bool()> should_stop) {
    constexpr double last_request_seconds = 0.5;
    asio::steady_timer tick(io_);
    while (!service.is_stopping || !service.connections.empty()) {
      ErrorCode ignored;
      tick.expires_after(std::chrono::milliseconds(100));
      co_await tick.async_wait(redirect_error_to(ignored));
      if (!service.is_stopping && should_stop()) {
        service.is_stopping = true;
        acceptor_.close(ignored);
        service.log(fmt::format("stopping, once {} recordings and {} live streams are finished",
                                service.metrics.active_requests, service.metrics.active_streams));
      }
      for (Connection* each : service.connections) {
        if (service.is_stopping && each->awaits_request)
          each->deadline = std::min(each->deadline, seconds_from_now(last_request_seconds));
        if (each->work.stop_possible() && has_peer_closed(each->socket.native_handle()))
          each->work.request_stop();
        if (service.is_stopping) each->wake();
        if (each->deadline <= Clock::now()) each->socket.cancel(ignored);
      }
    }
  }

  ServerOptions options_;
  std::optional<Service> service_;  // It outlives any connection that is still in `io_`.
  asio::io_context io_;
  asio::ip::tcp::acceptor acceptor_{io_};
};

Server::Server(ServerOptions options) : listener_(std::make_unique<Listener>(std::move(options))) {}

Server::~Server() = default;

void Server::run(ServedModel& model, const std::function<bool()>& should_stop,
                 const std::function<void(std::string_view)>& log) {
  listener_->run(model, should_stop, log);
}

}  // namespace asr::server

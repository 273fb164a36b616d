#pragma once

// One thread runs all the network code, as coroutines, so a slow client costs only its socket. A worker
// thread takes each request once all of it has arrived.

// Asio 1.74 uses std::exchange without including it.
#include <utility>
// clang-format off
#include <boost/asio/awaitable.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core.hpp>
#include <boost/beast/http.hpp>
// clang-format on
#include <list>
#include <stop_token>

#include "asr/server/options.h"
#include "asr/server/served_model.h"
#include "protocol/metrics.h"

namespace asr::server {

namespace asio = boost::asio;
namespace beast = boost::beast;
namespace http = beast::http;
using Socket = asio::ip::tcp::socket;
using ErrorCode = boost::system::error_code;
using Clock = std::chrono::steady_clock;
template <class Result = void>
using Task = asio::awaitable<Result>;

inline Clock::time_point seconds_from_now(double seconds) {
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
}

/// Makes an operation that is awaited store its error, instead of throwing it.
inline auto redirect_error_to(ErrorCode& error) { return asio::redirect_error(asio::use_awaitable, error); }

struct Connection;

/// What all connections share.
struct Service {
  Service(const ServerOptions& chosen, ServedModel& served, std::function<void(std::string_view)> logger)
      : options(chosen), model(served), log(std::move(logger)) {}

  const ServerOptions& options;
  ServedModel& model;
  std::function<void(std::string_view)> log;
  asio::thread_pool request_workers{static_cast<std::size_t>(options.max_requests)};
  // A separate pool, because each thread that computes keeps an OpenMP team.
  asio::thread_pool stream_workers{static_cast<std::size_t>(options.max_streams)};
  Metrics metrics;
  std::list<Connection*> connections;
  bool is_stopping = false;
};

/// A client's socket. The listener enforces its deadline, by cancelling what waits on the socket.
struct Connection : std::enable_shared_from_this<Connection> {
  Connection(Service& shared, Socket accepted);
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  void expire_in(double seconds) { deadline = seconds_from_now(seconds); }
  void never_expire() { deadline = Clock::time_point::max(); }

  /// Returns after `wake`, or at the given time.
  Task<> sleep(Clock::time_point until = Clock::time_point::max());
  void wake() { wake_timer.cancel(); }
  /// Any thread may call this. It runs the action on the network thread, and then wakes the connection.
  void post(std::function<void()> action);

  Service& service;
  Socket socket;
  asio::steady_timer wake_timer{socket.get_executor()};
  Clock::time_point deadline = Clock::time_point::max();
  bool awaits_request = false;  ///< True while it can be closed without losing anything.
  /// Cancels the work for this connection. The listener uses it once the client has left.
  std::stop_source work{std::nostopstate};

 private:
  std::list<Connection*>::iterator entry_;
};

/// Answers a connection's requests until it closes. With `is_over_limit`, it refuses the first one.
Task<> serve_http(std::shared_ptr<Connection> connection, bool is_over_limit);
/// Accepts a WebSocket handshake, and speaks Vosk's protocol until the stream ends.
Task<> serve_live(std::shared_ptr<Connection> connection, http::request<http::string_body> handshake);

}  // namespace asr::server

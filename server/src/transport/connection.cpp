#include "transport/connection.h"

namespace asr::server {

Connection::Connection(Service& shared, Socket accepted)
    : service(shared),
      socket(std::move(accepted)),
      entry_(shared.connections.insert(shared.connections.end(), this)) {
  ++service.metrics.connections;
  ErrorCode ignored;
  socket.set_option(asio::ip::tcp::no_delay(true), ignored);
  socket.set_option(asio::socket_base::keep_alive(true), ignored);
}

Connection::~Connection() {
  service.connections.erase(entry_);
  --service.metrics.connections;
}

Task<> Connection::sleep(Clock::time_point until) {
  ErrorCode woken;
  wake_timer.expires_at(until);
  co_await wake_timer.async_wait(redirect_error_to(woken));
}

void Connection::post(std::function<void()> action) {
  const auto executor = wake_timer.get_executor();
  asio::post(executor, [self = shared_from_this(), action = std::move(action)] {
    action();
    self->wake();
  });
}

}  // namespace asr::server

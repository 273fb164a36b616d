#include <fmt/format.h>

#include <boost/beast/websocket.hpp>

#include "protocol/message.h"
#include "protocol/vosk_session.h"
#include "transport/connection.h"

namespace asr::server {
namespace {

namespace websocket = beast::websocket;

// Half a minute of 16 kHz audio.
constexpr std::size_t max_message_bytes = std::size_t{1} << 20U;

class LiveStream : public std::enable_shared_from_this<LiveStream> {
 public:
  explicit LiveStream(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  Task<> run(const http::request<http::string_body>& handshake) {
    socket_.read_message_max(max_message_bytes);
    socket_.text(true);
    // A browser that offers subprotocols, as the page does to send its key, needs one of them back.
    const bool offers_vosk =
        handshake[http::field::sec_websocket_protocol].find("vosk") != beast::string_view::npos;
    socket_.set_option(websocket::stream_base::decorator([offers_vosk](websocket::response_type& response) {
      response.set(http::field::server, "asr");
      if (offers_vosk) response.set(http::field::sec_websocket_protocol, "vosk");
    }));
    connection_->expire_in(service_.options.idle_seconds);
    connection_->work = stop_;
    co_await socket_.async_accept(handshake, redirect_error_to(error_));
    while (!error_ && !close_reason_) {
      co_await receive();
      if (!error_) co_await answer();
    }
    service_.metrics.audio_seconds += session_.seconds();
    active_.set(0);
    constexpr double closing_seconds = 3;
    connection_->expire_in(closing_seconds);
    if (!error_ && close_reason_) co_await socket_.async_close(*close_reason_, redirect_error_to(error_));
    connection_->socket.close(error_);
  }

 private:
  // Waits for a message. It leaves the read pending if the client is idle for too long, or the server stops.
  Task<> receive() {
    is_reading_ = true;
    message_.clear();
    socket_.async_read(message_, [self = shared_from_this()](const ErrorCode& error, std::size_t) {
      self->is_reading_ = false;
      if (error) self->error_ = error;
      self->connection_->wake();
    });
    connection_->never_expire();
    const Clock::time_point idle_at = seconds_from_now(service_.options.stream_idle_seconds);
    while (is_reading_ && !service_.is_stopping && Clock::now() < idle_at)
      co_await connection_->sleep(idle_at);
    if (!service_.is_stopping) co_return;
    // Audio that has already arrived is still decoded, for a limited time.
    constexpr double draining_seconds = 10;
    drain_until_ = std::min(drain_until_, seconds_from_now(draining_seconds));
    const Clock::time_point until = std::min(drain_until_, seconds_from_now(0.01));
    while (is_reading_ && Clock::now() < until) co_await connection_->sleep(until);
  }

  // Answers the message. With none, it sends the last words and ends the stream.
  Task<> answer() {
    const bool has_message = !is_reading_;
    const bool is_text = has_message && socket_.got_text();
    is_answered_ = false;
    asio::post(service_.stream_workers, [this, has_message, is_text] { work(has_message, is_text); });
    while (!is_answered_) co_await connection_->sleep();
    if (!failure_.log_line.empty()) service_.log(failure_.log_line);
    if (failure_.status != 200) {
      close_reason_.emplace(failure_.status >= 500 ? websocket::close_code::internal_error
                                                   : websocket::close_code::policy_error);
    } else if (!has_message) {
      close_reason_.emplace(websocket::close_code::going_away,
                            service_.is_stopping ? "the server is stopping" : "no audio came for too long");
    } else if (answer_.ends) {
      close_reason_.emplace(websocket::close_code::normal);
    }
    connection_->expire_in(service_.options.idle_seconds);
    if (!answer_.message.empty() && !error_)
      co_await socket_.async_write(asio::buffer(answer_.message), redirect_error_to(error_));
  }

  // Runs on a worker thread, while `answer` waits.
  void work(bool has_message, bool is_text) {
    try {
      if (has_message) {
        const std::string_view bytes(static_cast<const char*>(message_.data().data()), message_.size());
        answer_ = is_text ? session_.take_text(bytes) : session_.take_audio(bytes, stop_.get_token());
      } else {
        answer_ = {session_.final_result(), true};
      }
    } catch (...) {
      failure_ = error_reply(std::current_exception());
      answer_ = {failure_.body, true};
    }
    connection_->post([this] { is_answered_ = true; });
  }

  std::shared_ptr<Connection> connection_;
  Service& service_ = connection_->service;
  ScopedGauge active_{service_.metrics.active_streams};
  websocket::stream<Socket&, false> socket_{connection_->socket};
  VoskSession session_{service_.model, service_.options};
  beast::flat_buffer message_;
  ErrorCode error_;
  std::optional<websocket::close_reason> close_reason_;
  bool is_reading_ = false;
  Clock::time_point drain_until_ = Clock::time_point::max();
  std::stop_source stop_;

  bool is_answered_ = false;
  VoskSession::Answer answer_;
  Reply failure_;
};

Task<> run_live(std::shared_ptr<LiveStream> stream, http::request<http::string_body> handshake) {
  co_await stream->run(handshake);
}

}  // namespace

// The stream is made at once, so that it counts towards the limit before another handshake is checked.
Task<> serve_live(std::shared_ptr<Connection> connection, http::request<http::string_body> handshake) {
  return run_live(std::make_shared<LiveStream>(std::move(connection)), std::move(handshake));
}

}  // namespace asr::server

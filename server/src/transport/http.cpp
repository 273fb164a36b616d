#include <fmt/format.h>

#include <boost/asio/write.hpp>
#include <boost/beast/websocket/rfc6455.hpp>
#include <deque>

#include "asr/core/stopwatch.h"
#include "asr/core/units.h"
#include "protocol/form.h"
#include "protocol/routes.h"
#include "protocol/subtitle_request.h"
#include "protocol/transcription.h"
#include "transport/connection.h"

namespace asr::server {
namespace {

// A client must send and receive this fast on average, once its idle time is used up.
constexpr double min_bytes_per_second = 4096;
constexpr std::uint32_t max_header_bytes = 16384;
constexpr std::size_t max_subtitle_request_bytes = std::size_t{8} << 20U;

Refusal server_is_busy(std::string_view what) {
  return {429, "server_busy", fmt::format("the server already has its limit of {}; try again shortly", what)};
}

// One request and its reply.
class Exchange {
 public:
  Exchange(Connection& connection, beast::flat_buffer& buffer) : connection_(connection), buffer_(buffer) {
    parser_.header_limit(max_header_bytes);
    parser_.body_limit(std::numeric_limits<std::uint64_t>::max());  // `receive_upload` has the limit
  }

  // Returns whether the connection can take another request.
  Task<bool> run(bool is_over_limit) {
    Reply reply;
    try {
      const bool has_request = co_await receive_head(is_over_limit);
      if (!has_request) co_return false;
      require_allowed(route_, head_, service_.options.api_key);
      if (route_ == Route::live) {
        require_room_for_stream();
        service_.metrics.count_request(route_name(route_), 101);
        asio::co_spawn(connection_.socket.get_executor(),
                       serve_live(connection_.shared_from_this(), parser_.release()), asio::detached);
        co_return false;
      }
      if (takes_upload(route_)) {
        reply = co_await answer_upload();
      } else {
        reply = answer_get(route_, head_, service_.model, service_.metrics);
      }
    } catch (const std::exception&) {
      reply = error_reply(std::current_exception());
    }
    service_.metrics.count_request(route_name(route_), reply.status);
    service_.metrics.audio_seconds += reply.audio_seconds;
    if (!reply.log_line.empty()) service_.log(reply.log_line);
    if (reply.status == client_left_status) co_return false;
    const bool stays_open = parser_.is_done() && parser_.keep_alive() && !service_.is_stopping &&
                            !has_sent_head_ && !is_over_limit;
    const bool was_sent = co_await send(reply, true, stays_open);
    if (was_sent && !stays_open) co_await lingering_close();
    co_return was_sent&& stays_open;
  }

 private:
  Task<bool> receive_head(bool is_over_limit) {
    if (is_over_limit)
      throw Refusal(503, "too_many_connections", "the server has too many connections; try again shortly");
    ErrorCode error;
    connection_.expire_in(service_.options.idle_seconds);
    connection_.awaits_request = true;
    co_await http::async_read_header(connection_.socket, buffer_, parser_, redirect_error_to(error));
    connection_.awaits_request = false;
    if (error && !parser_.got_some()) co_return false;
    if (error == http::error::header_limit)
      throw Refusal(431, "headers_too_large", "the request's headers are over 16 KiB");
    require_received(error);
    const auto text = [](beast::string_view view) { return std::string(view.data(), view.size()); };
    head_.method = text(parser_.get().method_string());
    head_.target = text(parser_.get().target());
    for (const auto& field : parser_.get()) {
      std::string& value = head_.headers[ascii_lower_case(text(field.name_string()))];
      value += (value.empty() ? "" : ", ") + text(field.value());
    }
    route_ = route_of(head_, beast::websocket::is_upgrade(parser_.get()));
    co_return true;
  }

  void require_received(const ErrorCode& error) const {
    if (!error) return;
    if (error == asio::error::operation_aborted) {
      throw Refusal(
          408, "request_timeout",
          fmt::format("the request stalled for {:g} s, or came at under 4 KiB a second; send it again",
                      service_.options.idle_seconds));
    }
    if (error.category() != make_error_code(http::error::bad_method).category())
      throw Refusal(client_left_status, "cancelled", "the client left");
    throw Refusal(400, "invalid_request",
                  "the request is cut short or is not plain HTTP (" + error.message() + "); send it again");
  }

  void require_room_for_stream() const {
    if (!service_.model.can_stream())
      throw Refusal(400, "unsupported_value",
                    service_.model.name() + " cannot stream; serve Parakeet, or post whole recordings");
    if (service_.metrics.active_streams >= service_.options.max_streams) throw server_is_busy("live streams");
  }

  void require_room_for_request() const {
    if (service_.metrics.active_requests >= service_.options.max_requests) throw server_is_busy("recordings");
  }

  void require_upload_size(std::uint64_t bytes) const {
    const std::size_t limit =
        route_ == Route::subtitles ? max_subtitle_request_bytes : service_.options.max_upload_bytes;
    if (bytes <= limit) return;
    throw Refusal(413, "upload_too_large",
                  fmt::format("the upload is over the limit of {}; compress or split the recording, or start "
                              "the server with a higher --max-upload",
                              format_bytes(limit)),
                  "file");
  }

  Task<> receive_upload(ScopedGauge& memory) {
    const std::size_t budget = std::max(std::size_t{1} << 30U, 2 * service_.options.max_upload_bytes);
    require_upload_size(parser_.content_length().value_or(0));
    if (service_.metrics.upload_bytes + parser_.content_length().value_or(0) > budget)
      throw server_is_busy("uploads in memory");
    if (ascii_lower_case(head_.header("expect")) == "100-continue") {
      const std::string go_on = "HTTP/1.1 100 Continue\r\n\r\n";
      co_await write(go_on);
    }
    const double idle = service_.options.idle_seconds;
    const Stopwatch clock;
    buffer_.reserve(65536);
    while (!parser_.is_done()) {
      const auto received = static_cast<double>(parser_.get().body().size());
      connection_.expire_in(std::min(idle, idle + (received / min_bytes_per_second) - clock.seconds()));
      ErrorCode error;
      co_await http::async_read_some(connection_.socket, buffer_, parser_, redirect_error_to(error));
      require_received(error);
      require_upload_size(parser_.get().body().size());
      memory.set(std::ssize(parser_.get().body()));
      if (std::cmp_greater(service_.metrics.upload_bytes, budget)) throw server_is_busy("uploads in memory");
    }
  }

  // The worker uses this object, so nothing may leave this function before the worker's reply has arrived.
  Task<Reply> answer_upload() {
    TranscriptionCall call{.translates = route_ == Route::translations,
                           .max_seconds = service_.options.max_seconds};
    if (route_ != Route::subtitles) call.boundary = form_boundary(head_.header("content-type"));
    require_room_for_request();
    ScopedGauge memory(service_.metrics.upload_bytes, 0);
    co_await receive_upload(memory);
    require_room_for_request();
    const ScopedGauge active(service_.metrics.active_requests);
    const Stopwatch clock;
    const std::stop_source stop = connection_.work = std::stop_source();
    call.body = parser_.get().body();
    call.stop = stop.get_token();
    start_worker(std::move(call));
    while (!result_ || !parts_.empty()) {
      connection_.never_expire();
      if (parts_.empty()) {
        co_await connection_.sleep();
        continue;
      }
      try {
        co_await send(parts_.front(), false, false);
      } catch (const std::bad_alloc&) {
        has_failed_to_write_ = true;
      }
      parts_.pop_front();
      if (has_failed_to_write_) stop.request_stop();
    }
    connection_.work = std::stop_source(std::nostopstate);
    std::string().swap(parser_.get().body());
    if (stop.stop_requested()) result_->status = client_left_status;
    if (result_->status == 200 && route_ != Route::subtitles)
      service_.metrics.count_transcription(clock.seconds());
    co_return *std::move(result_);
  }

  void start_worker(TranscriptionCall call) {
    call.send_part = [this](const Reply& part) {
      connection_.post([this, part] { parts_.push_back(part); });
    };
    asio::post(service_.request_workers, [this, call = std::move(call)] {
      const Reply reply = route_ == Route::subtitles ? answer_subtitles(call.body)
                                                     : answer_transcription(service_.model, call);
      connection_.post([this, reply] { result_ = reply; });
    });
  }

  // A reply in parts is chunked, so that a client can tell if it is cut short. HTTP/1.0 has no chunks.
  Task<bool> send(const Reply& part, bool is_last, bool stays_open) {
    std::ostringstream bytes;
    if (!std::exchange(has_sent_head_, true)) {
      http::response<http::empty_body> head(static_cast<http::status>(part.status), 11);
      head.set(http::field::content_type, part.content_type);
      head.set(http::field::cache_control, "no-store");
      head.set("X-Content-Type-Options", "nosniff");
      head.set(http::field::connection, stays_open ? "keep-alive" : "close");
      if (part.status == 405) head.set(http::field::allow, takes_upload(route_) ? "POST" : "GET, HEAD");
      for (const auto& [name, value] : part.headers) head.set(name, value);
      is_chunked_ = !is_last && parser_.get().version() >= 11;
      if (is_last) head.content_length(part.body.size());
      if (is_chunked_) head.chunked(true);
      bytes << head.base();
    }
    if (is_chunked_) {
      bytes << fmt::format("{:x}\r\n{}\r\n{}", part.body.size(), part.body, is_last ? "0\r\n\r\n" : "");
    } else if (head_.method != "HEAD") {
      bytes << part.body;
    }
    const std::string all = std::move(bytes).str();
    co_return co_await write(all);
  }

  Task<bool> write(const std::string& bytes) {
    if (has_failed_to_write_) co_return false;
    ErrorCode error;
    connection_.expire_in(service_.options.idle_seconds +
                          (static_cast<double>(bytes.size()) / min_bytes_per_second));
    co_await asio::async_write(connection_.socket, asio::buffer(bytes), redirect_error_to(error));
    has_failed_to_write_ = error.failed();
    co_return !error;
  }

  // Closing with unread input resets the connection, and a client that is still sending would miss the reply.
  Task<> lingering_close() {
    constexpr double linger_seconds = 3;
    ErrorCode error;
    connection_.socket.shutdown(Socket::shutdown_send, error);
    connection_.expire_in(parser_.is_done() ? 0 : linger_seconds);
    buffer_.clear();
    while (!error && Clock::now() < connection_.deadline)
      co_await connection_.socket.async_read_some(buffer_.prepare(65536), redirect_error_to(error));
  }

  Connection& connection_;
  Service& service_ = connection_.service;
  beast::flat_buffer& buffer_;
  http::request_parser<http::string_body> parser_;
  RequestHead head_;
  Route route_ = Route::unknown;
  std::deque<Reply> parts_;
  std::optional<Reply> result_;
  bool has_sent_head_ = false;
  bool is_chunked_ = false;
  bool has_failed_to_write_ = false;
};

}  // namespace

Task<> serve_http(std::shared_ptr<Connection> connection, bool is_over_limit) {
  // The limit bounds what a chunk's header, or a trailer, can make the parser hold.
  beast::flat_buffer buffer(std::size_t{128} << 10U);
  for (bool is_open = true; is_open;) {
    Exchange exchange(*connection, buffer);
    is_open = co_await exchange.run(is_over_limit);
  }
}

}  // namespace asr::server

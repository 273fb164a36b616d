#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace asr::server {

/// What the server holds now, and what it has done. Only the network thread uses it.
struct Metrics {
  static constexpr std::array duration_bounds{0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0, 1800.0};

  /// `route` must be one of a few fixed names.
  void count_request(std::string_view route, int status) { ++requests[{std::string(route), status}]; }
  void count_transcription(double seconds_taken);
  /// In Prometheus's text format.
  std::string text() const;

  std::int64_t connections = 0;
  std::int64_t active_requests = 0;
  std::int64_t active_streams = 0;
  std::int64_t upload_bytes = 0;
  double audio_seconds = 0;
  std::map<std::pair<std::string, int>, std::int64_t> requests;
  std::array<std::int64_t, duration_bounds.size()> within_bound{};
  std::int64_t transcriptions = 0;
  double transcription_seconds = 0;
};

/// Adds to one of the gauges for as long as it lives.
class ScopedGauge {
 public:
  explicit ScopedGauge(std::int64_t& gauge, std::int64_t amount = 1) : gauge_(gauge) { set(amount); }
  ScopedGauge(const ScopedGauge&) = delete;
  ScopedGauge& operator=(const ScopedGauge&) = delete;
  ~ScopedGauge() { set(0); }

  void set(std::int64_t amount) {
    gauge_ += amount - amount_;
    amount_ = amount;
  }

 private:
  std::int64_t& gauge_;
  std::int64_t amount_ = 0;
};

}  // namespace asr::server

#include "protocol/metrics.h"

#include <fmt/format.h>

namespace asr::server {

void Metrics::count_transcription(double seconds_taken) {
  for (std::size_t i = 0; i < duration_bounds.size(); ++i)
    within_bound[i] += seconds_taken <= duration_bounds[i] ? 1 : 0;
  ++transcriptions;
  transcription_seconds += seconds_taken;
}

std::string Metrics::text() const {
  std::string lines;
  const auto declare = [&](std::string_view name, std::string_view type, std::string_view help) {
    lines += fmt::format("# HELP asr_{0} {2}\n# TYPE asr_{0} {1}\n", name, type, help);
  };
  const auto sample = [&](std::string_view name, auto value) {
    lines += fmt::format("asr_{} {}\n", name, value);
  };
  const auto single = [&](std::string_view name, std::string_view type, std::string_view help, auto value) {
    declare(name, type, help);
    sample(name, value);
  };
  single("connections", "gauge", "Open connections.", connections);
  single("active_requests", "gauge", "Recordings that are being transcribed, or wait for their turn.",
         active_requests);
  single("active_streams", "gauge", "Live streams.", active_streams);
  single("upload_bytes", "gauge", "Bytes of uploads in memory.", upload_bytes);
  single("audio_seconds_total", "counter", "Seconds of audio transcribed.", audio_seconds);
  declare("requests_total", "counter", "Requests by route and status; 499 means that the client left.");
  for (const auto& [key, count] : requests)
    sample(fmt::format(R"(requests_total{{route="{}",status="{}"}})", key.first, key.second), count);
  declare("transcription_seconds", "histogram", "Time from the end of an upload to its result.");
  for (std::size_t i = 0; i < duration_bounds.size(); ++i)
    sample(fmt::format(R"(transcription_seconds_bucket{{le="{}"}})", duration_bounds[i]), within_bound[i]);
  sample(R"(transcription_seconds_bucket{le="+Inf"})", transcriptions);
  sample("transcription_seconds_sum", transcription_seconds);
  sample("transcription_seconds_count", transcriptions);
  return lines;
}

}  // namespace asr::server

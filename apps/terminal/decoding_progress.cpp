#include "terminal/decoding_progress.h"

#include <fmt/format.h>

#include <cmath>

#include "asr/core/units.h"
#include "asr/data/audio_stream.h"
#include "terminal/console.h"
#include "terminal/progress_bar.h"

namespace asr::app {
namespace {

// Returns 0 for a file that cannot be opened, whose error is reported when it is decoded.
std::optional<double> seconds_in_header(const Utterance& input, bool split_channels) {
  constexpr int any_sample_rate = 16000;
  try {
    const AudioStream audio(input.audio, any_sample_rate, input.excerpt);
    const std::optional<double> seconds = audio.expected_seconds();
    if (!seconds || !split_channels || input.excerpt.channel != 0) return seconds;
    return *seconds * audio.stored_channels();
  } catch (const Error&) {
    return 0;
  }
}

// Reads headers for half a second. The other files, and those whose header has no length, are taken to have
// as many seconds to the byte.
std::optional<double> estimate_total_seconds(const Manifest& inputs, bool split_channels) {
  const Stopwatch clock;
  double segment_seconds = 0;
  double measured_seconds = 0;
  double measured_bytes = 0;
  double other_bytes = 0;
  for (const Utterance& input : inputs.utterances) {
    std::error_code absent;
    if (input.audio == "-" || std::filesystem::is_other(input.audio, absent)) return std::nullopt;
    const auto bytes = static_cast<double>(std::filesystem::file_size(input.audio, absent));
    if (absent) continue;
    if (std::isfinite(input.excerpt.end) && !split_channels) {
      segment_seconds += input.excerpt.end - input.excerpt.start;
      continue;
    }
    const std::optional<double> seconds =
        clock.seconds() < 0.5 ? seconds_in_header(input, split_channels) : std::nullopt;
    measured_seconds += seconds.value_or(0);
    (seconds ? measured_bytes : other_bytes) += bytes;
  }
  if (other_bytes > 0 && measured_seconds == 0) return std::nullopt;
  return segment_seconds + (measured_seconds * (1 + (other_bytes / std::max(measured_bytes, 1.0))));
}

}  // namespace

DecodingProgress::DecodingProgress(const Manifest& inputs, bool split_channels)
    : on_terminal_(can_redraw()),
      total_seconds_(on_terminal_ ? estimate_total_seconds(inputs, split_channels) : std::nullopt) {
  if (on_terminal_) show();
}

DecodingProgress::~DecodingProgress() { erase_status_line(); }

std::function<void(double)> DecodingProgress::callback() {
  if (!on_terminal_) return {};
  return [this, before = done_seconds_](double seconds) {
    done_seconds_ = before + seconds;
    show();
  };
}

void DecodingProgress::show() {
  constexpr double long_audio_seconds = 120;
  const double elapsed = since_start_.seconds();
  const double total = total_seconds_.value_or(0);
  if (total < long_audio_seconds && elapsed < 2) return;
  // A header can understate the length.
  if (total <= 0 || done_seconds_ > 1.01 * total) {
    show_status_line(format_duration(done_seconds_) + " of audio done");
    return;
  }
  const double done = std::min(done_seconds_, total);
  std::string figures = fmt::format("{} of {}", format_duration(done), format_duration(total));
  if (done > 0) figures += fmt::format("  {} left", format_duration(elapsed * (total - done) / done));
  constexpr std::int64_t steps = 1000;
  show_status_line(with_bar("", figures, std::llround(steps * done / total), steps));
}

}  // namespace asr::app

#pragma once

#include <functional>
#include <optional>

#include "asr/core/stopwatch.h"
#include "asr/data/manifest.h"

namespace asr::app {

/// A progress bar with the time left, by seconds of audio. It appears only on a terminal, and only for work
/// that takes a while.
class DecodingProgress {
 public:
  /// With `split_channels`, each channel's audio counts.
  explicit DecodingProgress(const Manifest& inputs, bool split_channels = false);
  DecodingProgress(const DecodingProgress&) = delete;
  DecodingProgress& operator=(const DecodingProgress&) = delete;
  ~DecodingProgress();

  /// The `on_progress` callback for one call of a `Recognizer`. Its seconds add to those of earlier calls.
  std::function<void(double seconds)> callback();

 private:
  void show();

  bool on_terminal_;
  std::optional<double> total_seconds_;  // Empty if an input's length is unknown.
  double done_seconds_ = 0;
  Stopwatch since_start_;
};

}  // namespace asr::app

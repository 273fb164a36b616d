#pragma once

#include <span>
#include <vector>

#include "asr/data/sample_range.h"

namespace asr {

/// Energy-based voice activity detection (VAD): measures the audio's level every 10 ms, and finds its pauses.
/// Frequency bands that are filled by steady noise, such as hum, get less weight.
class Loudness {
 public:
  Loudness(std::span<const float> samples, int sample_rate);

  /// The ranges whose level stays near the local background noise, in order and however short.
  const std::vector<SampleRange>& pauses() const { return pauses_; }
  /// Returns the highest level in the range, in dB. Levels are comparable only within the same `Loudness`.
  float peak(SampleRange range) const;
  /// True if the whole range lies inside one pause.
  bool is_pause(SampleRange range) const;

 private:
  Index hop_;
  std::vector<float> levels_;
  std::vector<SampleRange> pauses_;
};

}  // namespace asr

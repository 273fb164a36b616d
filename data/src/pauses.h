#pragma once

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Samples [begin, end).
struct SampleRange {
  Index begin;
  Index end;

  Index length() const { return end - begin; }
};

/// How loud some audio is, every 10 ms. Bands that steady noise fills, as hum does, count for less.
class Loudness {
 public:
  Loudness(std::span<const float> samples, int sample_rate);

  /// The stretches that stay near the background around them, whatever that is. In order, however short.
  const std::vector<SampleRange>& pauses() const { return pauses_; }
  /// The highest level in dB, on a scale that holds only within this audio.
  float peak(SampleRange range) const;
  /// Whether all of it is within a pause.
  bool is_pause(SampleRange range) const;

 private:
  Index hop_;
  std::vector<float> levels_;
  std::vector<SampleRange> pauses_;
};

}  // namespace asr

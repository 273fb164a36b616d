#pragma once

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Levels are in dB.
struct Pauses {
  /// Samples [begin, end).
  struct Pause {
    Index begin;
    Index end;
    float loudest;
  };

  std::vector<Pause> all;  ///< In order, however short.
  float speech_level;      ///< Of its loud parts.
};

/// The stretches that stay near the level of the background around them, whatever that is.
Pauses find_pauses(std::span<const float> samples, int sample_rate);

}  // namespace asr

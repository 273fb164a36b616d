#pragma once

#include <cstdint>

namespace asr {

/// A linear warm-up to the peak rate, then a decay to zero.
struct Schedule {
  enum class Decay : std::uint8_t { cosine, linear, none };

  double peak = 0;
  double warmup = 0.15;  ///< The share of the run.
  Decay decay = Decay::cosine;

  /// `progress` runs from 0 to 1.
  double rate_at(double progress) const;
  /// From 0 to 1 over the warm-up.
  double warmth_at(double progress) const { return progress < warmup ? progress / warmup : 1; }
};

}  // namespace asr

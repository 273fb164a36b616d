#pragma once

#include "asr/train/options.h"

namespace asr {

/// A learning rate schedule: a linear warm-up to the peak, then a decay to zero.
struct Schedule {
  using Decay = TrainingOptions::Decay;

  double peak = 0;
  double warmup = 0;  ///< The fraction of the run that the warm-up takes.
  Decay decay = Decay::cosine;

  /// Returns the learning rate. `progress` is the fraction of the run that is done, from 0 to 1.
  double rate_at(double progress) const;
  /// Returns the fraction of the warm-up that is done, which stays at 1 after the warm-up.
  double warmup_fraction_at(double progress) const { return progress < warmup ? progress / warmup : 1; }
};

}  // namespace asr

#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/core/random.h"
#include "asr/core/shape.h"

namespace asr {

/// Data augmentation settings. Speed perturbation is applied first, then any effects, then SpecAugment.
struct Augmentation {
  /// Speed perturbation factors. Every epoch draws one for each utterance.
  std::vector<double> speeds{0.9, 1.0, 1.1};
  int frequency_masks = 2;
  int frequency_mask_bands = 15;  ///< Maximum width of a frequency mask, in bands.
  int time_masks = 2;
  int time_mask_frames = 20;
  double time_mask_share = 0.1;      ///< A time mask also covers at most this fraction of the utterance.
  std::vector<std::string> effects;  ///< Further augmentations, in the syntax that `Effect::parse` reads.

  static Augmentation none() { return {.speeds = {1.0}, .frequency_masks = 0, .time_masks = 0}; }
};

struct Stripe {
  Index first;
  Index width;
};

struct Stripes {
  std::vector<Stripe> of_bands;
  std::vector<Stripe> of_frames;
};

Stripes draw_stripes(Index frames, Index bands, const Augmentation& augmentation, Random random);
/// Applies SpecAugment in place: zeroes random time and frequency stripes of `features`, which is [frames,
/// bands].
void mask_features(std::span<float> features, Index bands, const Augmentation& augmentation, Random random);

}  // namespace asr

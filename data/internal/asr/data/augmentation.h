#pragma once

#include <span>
#include <string>
#include <vector>

#include "asr/core/random.h"
#include "asr/core/shape.h"

namespace asr {

/// Speed perturbation, any effects, and SpecAugment, in that order.
struct Augmentation {
  std::vector<double> speeds{0.9, 1.0, 1.1};  ///< Each epoch draws one for each utterance.
  int frequency_masks = 2;
  int frequency_mask_bands = 15;  ///< The widest.
  int time_masks = 2;
  int time_mask_frames = 20;
  double time_mask_share = 0.1;      ///< Of the utterance: a second bound on each mask.
  std::vector<std::string> effects;  ///< As `Effect` writes them.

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
/// Zeroes such stripes of `features`, [frames, bands].
void mask_features(std::span<float> features, Index bands, const Augmentation& augmentation, Random random);

}  // namespace asr

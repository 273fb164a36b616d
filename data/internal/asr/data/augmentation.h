#pragma once

#include <span>
#include <vector>

#include "asr/core/random.h"
#include "asr/core/shape.h"
#include "asr/data/options.h"

namespace asr {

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

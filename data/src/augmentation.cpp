#include "asr/data/augmentation.h"

#include <algorithm>

namespace asr {
namespace {

struct Stripe {
  Index first;
  Index width;
};

Stripe draw_stripe(Random& random, Index widest, Index extent) {
  const Index width = random.below(std::min(widest, extent) + 1);
  return {random.below(extent - width + 1), width};
}

}  // namespace

void mask_features(std::span<float> features, Index bands, const Augmentation& augmentation, Random random) {
  const Index frames = std::ssize(features) / bands;
  for (int mask = 0; mask < augmentation.frequency_masks; ++mask) {
    const Stripe stripe = draw_stripe(random, augmentation.frequency_mask_bands, bands);
    for (Index frame = 0; frame < frames; ++frame) {
      std::ranges::fill(features.subspan((frame * bands) + stripe.first, stripe.width), 0.0F);
    }
  }
  const auto share = static_cast<Index>(augmentation.time_mask_share * static_cast<double>(frames));
  for (int mask = 0; mask < augmentation.time_masks; ++mask) {
    const Stripe stripe = draw_stripe(random, std::min<Index>(augmentation.time_mask_frames, share), frames);
    std::ranges::fill(features.subspan(stripe.first * bands, stripe.width * bands), 0.0F);
  }
}

}  // namespace asr

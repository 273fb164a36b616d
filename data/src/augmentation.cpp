#include "asr/data/augmentation.h"

#include <algorithm>

namespace asr {
namespace {

Stripe draw_stripe(Random& random, Index widest, Index extent) {
  const Index width = random.below(std::min(widest, extent) + 1);
  return {random.below(extent - width + 1), width};
}

}  // namespace

Stripes draw_stripes(Index frames, Index bands, const Augmentation& augmentation, Random random) {
  Stripes stripes{std::vector<Stripe>(augmentation.frequency_masks),
                  std::vector<Stripe>(augmentation.time_masks)};
  for (Stripe& stripe : stripes.of_bands)
    stripe = draw_stripe(random, augmentation.frequency_mask_bands, bands);
  const auto share = static_cast<Index>(augmentation.time_mask_share * static_cast<double>(frames));
  for (Stripe& stripe : stripes.of_frames)
    stripe = draw_stripe(random, std::min<Index>(augmentation.time_mask_frames, share), frames);
  return stripes;
}

void mask_features(std::span<float> features, Index bands, const Augmentation& augmentation, Random random) {
  const Index frames = std::ssize(features) / bands;
  const Stripes stripes = draw_stripes(frames, bands, augmentation, random);
  for (const auto& [first, width] : stripes.of_bands) {
    for (Index frame = 0; frame < frames; ++frame)
      std::ranges::fill(features.subspan((frame * bands) + first, width), 0.0F);
  }
  for (const auto& [first, width] : stripes.of_frames)
    std::ranges::fill(features.subspan(first * bands, width * bands), 0.0F);
}

}  // namespace asr

#include "asr/data/augmentation.h"

#include <algorithm>

#include "augment/stripes.h"

namespace asr {
namespace {

Stripe draw_stripe(Random& random, Index widest, Index extent) {
  const Index width = random.below(std::min(widest, extent) + 1);
  return place_stripe(width, extent, random);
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
  for (const Stripe stripe : stripes.of_bands) zero_bands(features, bands, stripe);
  for (const Stripe stripe : stripes.of_frames) zero_frames(features, bands, stripe);
}

}  // namespace asr

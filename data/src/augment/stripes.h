#pragma once

// Time and frequency masking of a [frames, width] matrix, shared by SpecAugment and by DeepSpeech's time_mask
// and frequency_mask effects. The two choose a stripe's width differently, so each draws that itself.

#include <algorithm>
#include <span>

#include "asr/data/augmentation.h"

namespace asr {

/// Places a stripe of the given width at a uniformly random position in [0, extent).
inline Stripe place_stripe(Index width, Index extent, Random& random) {
  return {random.below(extent - width + 1), width};
}

/// Frequency mask: zeroes the stripe's columns in every frame.
inline void zero_bands(std::span<float> matrix, Index width, Stripe stripe) {
  for (Index row = 0; row < std::ssize(matrix); row += width)
    std::ranges::fill(matrix.subspan(row + stripe.first, stripe.width), 0.0F);
}

/// Time mask: zeroes the stripe's frames.
inline void zero_frames(std::span<float> matrix, Index width, Stripe stripe) {
  std::ranges::fill(matrix.subspan(stripe.first * width, stripe.width * width), 0.0F);
}

}  // namespace asr

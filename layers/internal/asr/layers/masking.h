#pragma once

#include <vector>

#include "asr/core/sequence.h"

namespace asr {

/// Time and channel masking, as in wav2vec2's SpecAugment. Replaces each frame that has a 0 in `kept_frames`
/// [batch, time] with `fill` [width], then zeroes each channel that has a 0 in `kept_channels` [batch,
/// width]. All other entries of the two masks must be 1.
Sequence mask(Context& ctx, const Sequence& x, const Tensor& fill, const std::vector<float>& kept_frames,
              const std::vector<float>& kept_channels);

}  // namespace asr

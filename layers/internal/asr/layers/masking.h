#pragma once

#include <vector>

#include "asr/core/sequence.h"

namespace asr {

/// Puts `fill`, [width], in place of each frame with a 0 in `kept_frames`, [batch, time]; then zeroes each
/// channel with a 0 in `kept_channels`, [batch, width]. The rest of both are 1.
Sequence mask(Context& ctx, const Sequence& x, const Tensor& fill, const std::vector<float>& kept_frames,
              const std::vector<float>& kept_channels);

}  // namespace asr

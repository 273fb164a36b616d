#pragma once

#include <string_view>

#include "asr/core/tensor.h"

namespace asr {

constexpr double usual_rotary_base = 10'000;

/// Returns width / heads. Throws, naming `op`, unless that divides evenly.
Index head_size_of(std::string_view op, Index width, Index heads);

/// The RoPE table of cosines and sines, [at least `time`, pairs, 2]. The context caches the longest table for
/// each `pairs` and `base`.
Tensor rotary_cos_sin(Context& ctx, Index time, Index pairs, double base);

}  // namespace asr

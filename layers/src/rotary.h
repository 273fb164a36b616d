#pragma once

#include <string_view>

#include "asr/core/tensor.h"

namespace asr {

constexpr double usual_rotary_base = 10'000;

/// Throws, naming `op`, unless the heads divide the width.
Index head_size_of(std::string_view op, Index width, Index heads);

/// [time or more, pairs, 2]: cosines and sines. The context keeps the longest table of each kind.
Tensor rotary_cos_sin(Context& ctx, Index time, Index pairs, double base);

}  // namespace asr

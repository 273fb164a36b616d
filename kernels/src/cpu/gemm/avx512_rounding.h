#pragma once

// The roundings of rows.h, in an instruction each, only where has_bf16_gemm(). Denormals become zeros, as
// they would in the product.

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::avx512 {

void round_row(const float* values, Index width, BFloat16* rounded);
void round_and_pair_rows(const float* even, const float* odd, Index width, float* words);

}  // namespace asr::kernels::avx512

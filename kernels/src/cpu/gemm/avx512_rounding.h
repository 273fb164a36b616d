#pragma once

// Single-instruction AVX-512 versions of the bf16 rounding in rows.h. Call them only if has_bf16_gemm().
// Denormals are flushed to zero, as bf16 matrix multiplication would do anyway.

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::avx512 {

void round_row(const float* values, Index width, BFloat16* rounded);
void round_and_pair_rows(const float* even, const float* odd, Index width, float* words);

}  // namespace asr::kernels::avx512

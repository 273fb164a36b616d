#pragma once

// Rounds rows to bf16 with AVX-512. Call these only if has_bf16_gemm().
// Denormals are flushed to zero, as bf16 matrix multiplication would do anyway.

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::avx512 {

void round_row(const float* values, Index width, BFloat16* rounded);
/// Each of `width` 32-bit words gets `even`'s rounded value, then `odd`'s.
void round_and_pair_rows(const float* even, const float* odd, Index width, float* words);
/// Interleaves two bf16 rows: each of `width` 32-bit words gets `even`'s value, then `odd`'s.
void pair_rows(const BFloat16* even, const BFloat16* odd, Index width, float* words);

}  // namespace asr::kernels::avx512

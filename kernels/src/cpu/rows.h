#pragma once

// SIMD helpers that work on rows, for kernels that have no other vector code.

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels {

/// Rounds a row to bf16, exactly as BFloat16::from does.
void round_row(const float* values, Index width, BFloat16* rounded);
/// Interleaves two bf16 rows: each of `width` 32-bit words gets `even`'s value, then `odd`'s.
void pair_rows(const BFloat16* even, const BFloat16* odd, Index width, float* words);
void round_and_pair_rows(const float* even, const float* odd, Index width, float* words);
/// Unpacks `count` rows of interleaved bf16 pairs into twice as many rows of floats.
void widen_pairs(const float* words, Index count, Index width, float* values);

template <class Word>
struct Strided {
  Word* data;
  Index stride;
};
/// Transposes [rows, columns] to [columns, rows], copying the bits unchanged.
void transpose_words(Strided<const float> from, Index rows, Index columns, Strided<float> to);

/// sum = a + b, where sum may be a or b.
void add_rows(const float* a, const float* b, Index width, float* sum);

/// sums += each of `count` rows times its factor. If `paired`, each row holds two interleaved bf16 rows and
/// has two factors. `count` must be a multiple of 4.
void add_scaled_rows(Strided<const float> words, Index count, Index width, bool paired, const float* factors,
                     float* sums);

/// Adds `count` rows that start `stride` apart to `total`, in order. Does nothing if `total` is null.
inline void add_partial_sums(const float* rows, Index count, Index stride, Index width, float* total) {
  if (total == nullptr) return;
  for (Index row = 0; row < count; ++row) add_rows(total, rows + (row * stride), width, total);
}

}  // namespace asr::kernels

#pragma once

// Vectorised steps on rows, for kernels whose own code is only bookkeeping.

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels {

/// As BFloat16::from.
void round_row(const float* values, Index width, BFloat16* rounded);
/// Each of `width` words gets `even`'s value, then `odd`'s.
void pair_rows(const BFloat16* even, const BFloat16* odd, Index width, float* words);
void round_and_pair_rows(const float* even, const float* odd, Index width, float* words);
/// From `count` rows of such words, twice as many of floats.
void widen_pairs(const float* words, Index count, Index width, float* values);

template <class Word>
struct Strided {
  Word* data;
  Index stride;
};
/// From [rows, columns] to [columns, rows]; the bits are moved unchanged.
void transpose_words(Strided<const float> from, Index rows, Index columns, Strided<float> to);

/// sum = a + b, where sum may be a or b.
void add_rows(const float* a, const float* b, Index width, float* sum);

/// sums += each of `count` rows of words times its factor, or if they are `paired`, its two. `count` is a
/// multiple of 4.
void add_scaled_rows(Strided<const float> words, Index count, Index width, bool paired, const float* factors,
                     float* sums);

/// total += each of `count` rows that start `stride` apart, in order; nothing if total is null.
inline void add_partial_sums(const float* rows, Index count, Index stride, Index width, float* total) {
  if (total == nullptr) return;
  for (Index row = 0; row < count; ++row) add_rows(total, rows + (row * stride), width, total);
}

}  // namespace asr::kernels

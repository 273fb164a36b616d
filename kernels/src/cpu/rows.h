#pragma once

// SIMD helpers that work on rows, for kernels that have no other vector code.

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels {

/// Rounds a row as BFloat16::from does, but keeps it as f32. `rounded` may be `values`.
void round_within_f32(const float* values, Index width, float* rounded);

template <class Word>
struct Strided {
  Word* data;
  Index stride;
};
/// Transposes [rows, columns] to [columns, rows], copying the bits unchanged.
void transpose_words(Strided<const float> from, Index rows, Index columns, Strided<float> to);

/// sum = a + b, where sum may be a or b.
void add_rows(const float* a, const float* b, Index width, float* sum);

/// Adds `count` rows that start `stride` apart to `total`, in order. Does nothing if `total` is null.
inline void add_partial_sums(const float* rows, Index count, Index stride, Index width, float* total) {
  if (total == nullptr) return;
  for (Index row = 0; row < count; ++row) add_rows(total, rows + (row * stride), width, total);
}

}  // namespace asr::kernels

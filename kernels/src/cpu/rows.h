#pragma once

// Vectorised steps on one row, for kernels whose own code is only bookkeeping.

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels {

/// As BFloat16::from.
void round_row(const float* values, Index width, BFloat16* rounded);
/// sum = a + b, where sum may be a or b.
void add_rows(const float* a, const float* b, Index width, float* sum);

/// total += each of `count` rows that start `stride` apart, in order; nothing if total is null.
inline void add_partial_sums(const float* rows, Index count, Index stride, Index width, float* total) {
  if (total == nullptr) return;
  for (Index row = 0; row < count; ++row) add_rows(total, rows + (row * stride), width, total);
}

}  // namespace asr::kernels

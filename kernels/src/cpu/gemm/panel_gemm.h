#pragma once

// Our own GEMM on packed panels. Unlike oneDNN's, it needs no code generated for each shape, writes each
// output row to its own address, and prefetches the next operands while it multiplies.

#include <cstddef>
#include <span>

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::cpu {

using Bytes = std::span<const std::byte>;

/// c = a b + bias, or c += a b. The order of summation depends only on the depth, so a row's result is the
/// same in any batch.
struct PanelGemm {
  DType operand;
  Index depth;
  Index columns;
  const std::byte* a;  ///< [rows, depth]
  const float* b;      ///< Packed in a PanelLayout.
  Index word_rows;     ///< The number of rows of words in each panel of b.
  std::span<float* const> c;
  const float* bias;  ///< Null if there is no bias.
  bool accumulate;
  std::span<const Bytes> upcoming;  ///< Memory to prefetch during the multiplication.
};

/// Computes the output columns of panels [begin, end). Call it only if has_own_gemm() is true.
void multiply_panels(const PanelGemm& gemm, Index begin, Index end);

}  // namespace asr::kernels::cpu

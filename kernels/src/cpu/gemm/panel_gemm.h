#pragma once

// Our own matrix product. Unlike oneDNN's it needs no code generated for each shape, writes rows wherever
// they lie, and fetches what comes next while it multiplies.

#include <cstddef>
#include <span>

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::cpu {

using Bytes = std::span<const std::byte>;

/// c = a b + bias, or c += a b. The order of a row's sums depends on nothing but the depth.
struct PanelGemm {
  DType operand;
  Index depth;
  Index columns;
  const std::byte* a;  ///< [rows, depth]
  const float* b;      ///< In a PanelLayout.
  Index word_rows;     ///< Of each of b's panels.
  std::span<float* const> c;
  const float* bias;  ///< Or null.
  bool accumulate;
  std::span<const Bytes> upcoming;  ///< Memory to bring into the cache meanwhile.
};

/// Computes the columns of panels [begin, end). Only where has_own_gemm() says so.
void multiply_panels(const PanelGemm& gemm, Index begin, Index end);

}  // namespace asr::kernels::cpu

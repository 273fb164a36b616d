#pragma once

// Matrix multiplication of floats by int8 weights. Each row is quantised with a scale of its own, and the
// integer sums are exact. So a row's result does not depend on its batch or on the threads.

#include <span>

#include "asr/kernels/pointwise.h"
#include "cpu/gemm/library_gemm.h"
#include "cpu/int8/matrix.h"
#include "cpu/team.h"

namespace asr::kernels::cpu {

/// y = activation(input weights^T + bias), or y += input weights^T.
struct Int8Product {
  Int8Matrix weights;
  float* y;
  const float* bias = nullptr;
  Index panel_stride = Int8Layout::panel_width;  ///< The distance in y from each 64 outputs to the next.
};

struct Int8Gemm {
  Index rows;
  FloatRows input;
  std::span<const Int8Product> products;  ///< They share the input, and their weights have one shape.
  FunctionRef<Index(Index row)> output_offset;
  bool accumulate = false;
  FusedActivation activation;
  /// The library gives the same sums, and is faster only with AMX.
  bool uses_library = library_has_faster_int8();
};

void multiply(Team& team, const Int8Gemm& gemm);

}  // namespace asr::kernels::cpu

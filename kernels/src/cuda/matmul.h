#pragma once

#include "asr/kernels/views.h"
#include "cuda/gpu.h"

namespace asr::kernels::cuda {

/// Dense and row-major.
struct Matrix {
  const void* values;
  Index rows;
  Index columns;
  DType type = DType::f32;
  bool transposed = false;  // it is stored as [columns, rows]

  Matrix transpose() const { return {values, columns, rows, type, !transposed}; }
};

inline Matrix matrix(const Tensor& values, Index rows, Index columns) {
  return {values.raw(), rows, columns, values.dtype()};
}

/// c = a b, or c += a b, with sums in f32. No extent is 0. Operands in f32 are rounded to TF32 only if that
/// is the precision. A bf16 result needs bf16 operands.
void multiply(const Gpu& gpu, const Matrix& a, const Matrix& b, OutputView c);
/// c = a b, with no such rounding.
void multiply_unrounded(const Gpu& gpu, const Matrix& a, const Matrix& b, float* c);

}  // namespace asr::kernels::cuda

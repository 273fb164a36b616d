#pragma once

#include "asr/kernels/views.h"
#include "cuda/gpu.h"

namespace asr::kernels::cuda {

/// A contiguous, row-major matrix on the GPU.
struct Matrix {
  const void* values;
  Index rows;
  Index columns;
  DType type = DType::f32;
  bool transposed = false;  // if true, it is stored as [columns, rows]

  Matrix transpose() const { return {values, columns, rows, type, !transposed}; }
};

inline Matrix matrix(const Tensor& values, Index rows, Index columns) {
  return {values.raw(), rows, columns, values.dtype()};
}

/// c = a b, or c += a b, through cuBLAS, accumulating in f32. No dimension may be 0. f32 operands are rounded
/// to TF32 only if that is the context's precision. A bf16 result needs bf16 operands.
void multiply(const Gpu& gpu, const Matrix& a, const Matrix& b, OutputView c);
/// c = a b in full f32, never rounded to TF32.
void multiply_unrounded(const Gpu& gpu, const Matrix& a, const Matrix& b, float* c);

}  // namespace asr::kernels::cuda

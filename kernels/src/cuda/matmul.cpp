#include "cuda/matmul.h"

#include "cuda/libraries.h"

namespace asr::kernels::cuda {

namespace {

cudaDataType type_of(DType type) { return type == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F; }

// cuBLAS is column-major, so this computes the transposed product, b^T a^T.
void gemm(const Gpu& gpu, cublasComputeType_t compute, const Matrix& a, const Matrix& b, OutputView c) {
  const auto operation = [](const Matrix& m) { return m.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
  const auto stride = [](const Matrix& m) { return extent(m.transposed ? m.rows : m.columns); };
  const cudaDataType type = type_of(a.type);
  const float alpha = 1;
  const float beta = c.accumulate ? 1 : 0;
  require_cublas(
      cublas().gemm(gpu.cublas_handle(), operation(b), operation(a), extent(b.columns), extent(a.rows),
                    extent(a.columns), &alpha, b.values, type, stride(b), a.values, type, stride(a), &beta,
                    c.data, type_of(c.type), extent(b.columns), compute, CUBLAS_GEMM_DEFAULT),
      "multiply matrices");
}

}  // namespace

void multiply(const Gpu& gpu, const Matrix& a, const Matrix& b, OutputView c) {
  gemm(gpu, gpu.precision() == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F, a, b, c);
}

// NOLINTNEXTLINE(readability-non-const-parameter): cuBLAS writes through it
void multiply_unrounded(const Gpu& gpu, const Matrix& a, const Matrix& b, float* c) {
  gemm(gpu, CUBLAS_COMPUTE_32F, a, b, c);
}

}  // namespace asr::kernels::cuda

#include "asr/kernels/linear.h"

#include "cuda/libraries.h"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

// Dense and row-major.
struct Matrix {
  const Tensor& values;
  Index rows;
  Index columns;
  bool transposed = false;  // it is stored as [columns, rows]

  Matrix transpose() const { return {values, columns, rows, !transposed}; }
  cublasOperation_t operation() const { return transposed ? CUBLAS_OP_T : CUBLAS_OP_N; }
  cudaDataType type() const { return values.dtype() == DType::bf16 ? CUDA_R_16BF : CUDA_R_32F; }
  int stride() const { return extent(transposed ? rows : columns); }
};

// c = a b + beta c, in f32. cuBLAS is column-major, so it is asked for the transpose, b^T a^T.
void multiply(const Gpu& gpu, const Matrix& a, const Matrix& b, float beta, float* c) {
  const float alpha = 1;
  const cublasComputeType_t compute =
      gpu.precision() == Precision::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
  require_cublas(
      cublas().gemm(gpu.cublas_handle(), b.operation(), a.operation(), extent(b.columns), extent(a.rows),
                    extent(a.columns), &alpha, b.values.raw(), b.type(), b.stride(), a.values.raw(), a.type(),
                    a.stride(), &beta, c, CUDA_R_32F, extent(b.columns), compute, CUBLAS_GEMM_DEFAULT),
      "multiply matrices");
}

void linear_forward(const Gpu& gpu, const LinearForward& args) {
  const auto& [frames, inputs, outputs] = args.shape;
  const Index rows = frames.batch * frames.time;
  if (rows == 0) return;
  const Tensor x = stage(gpu, {frames, inputs}, args.x, gpu.operand_type());
  const Tensor weight = stage_weights(gpu, outputs * inputs, args.weight);
  multiply(gpu, {x, rows, inputs}, Matrix{weight, outputs, inputs}.transpose(), 0, args.y);
  unstage(gpu, {frames, outputs}, borrow(gpu, args.y, rows * outputs), args.y, {args.bias, outputs});
}

void linear_backward(const Gpu& gpu, const LinearBackward& args) {
  const auto& [frames, inputs, outputs] = args.shape;
  const Index rows = frames.batch * frames.time;
  if (rows == 0) return;
  const Tensor staged_dy = stage(gpu, {frames, outputs}, args.dy, gpu.operand_type());
  const Matrix dy{staged_dy, rows, outputs};
  if (args.dx != nullptr)
    multiply(gpu, dy, {stage_weights(gpu, outputs * inputs, args.weight), outputs, inputs}, 1, args.dx);
  if (args.dweight != nullptr) {
    multiply(gpu, dy.transpose(), {stage(gpu, {frames, inputs}, args.x, gpu.operand_type()), rows, inputs}, 1,
             args.dweight);
  }
  add_bias_gradient(gpu, frames, outputs, args.dy, outputs, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const LinearForward& args) { cuda::linear_forward(gpu, args); }

void run(cuda::Gpu& gpu, const LinearBackward& args) { cuda::linear_backward(gpu, args); }

}  // namespace asr::kernels

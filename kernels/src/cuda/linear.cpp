#include "asr/kernels/linear.h"

#include "cuda/matmul.h"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

// The values as a GEMM operand: in the matmul type, with zeros in the padding. A bf16 array needs no copy.
Tensor operand_of(const Gpu& gpu, const Frames& frames, Index width, InputView values) {
  if (values.type == DType::bf16) return borrow(gpu, values, frames.batch * frames.time * width);
  return stage(gpu, {frames, width}, values, gpu.operand_type());
}

void linear_forward(const Gpu& gpu, const LinearForward& args) {
  const auto& [frames, inputs, outputs] = args.shape;
  const Index rows = frames.batch * frames.time;
  if (rows == 0) return;
  const Tensor x = operand_of(gpu, frames, inputs, args.x);
  const Tensor weight = stage_weights(gpu, outputs * inputs, args.weight);
  multiply(gpu, matrix(x, rows, inputs), matrix(weight, outputs, inputs).transpose(), args.y);
  if (const auto& [rank, down, up, projected] = args.adapter; rank > 0) {
    multiply(gpu, matrix(x, rows, inputs),
             matrix(stage_weights(gpu, rank * inputs, down), rank, inputs).transpose(),
             {projected, x.dtype(), false});
    multiply(gpu, {projected, rows, rank, x.dtype()},
             matrix(stage_weights(gpu, outputs * rank, up), outputs, rank).transpose(),
             {args.y.data, args.y.type, true});
  }
  if (args.bias != nullptr) unstage(gpu, {frames, outputs}, args.y.f32(), args.y, {args.bias, outputs});
}

// Adds the adapter's share of dx, and its own gradients.
void adapter_backward(const Gpu& gpu, const LinearBackward& args, const Matrix& dy) {
  const auto& [frames, inputs, outputs] = args.shape;
  const auto& [rank, down, up, projected] = args.adapter;
  const Tensor dprojected = gpu.scratch({dy.rows, rank}, dy.type);
  multiply(gpu, dy, matrix(stage_weights(gpu, outputs * rank, up), outputs, rank), dprojected);
  const Matrix slopes = matrix(dprojected, dy.rows, rank);
  multiply(gpu, dy.transpose(), {projected, dy.rows, rank, dy.type}, OutputView::adding_to(args.dup));
  multiply(gpu, slopes.transpose(), matrix(operand_of(gpu, frames, inputs, args.x), dy.rows, inputs),
           OutputView::adding_to(args.ddown));
  if (args.dx) {
    multiply(gpu, slopes, matrix(stage_weights(gpu, rank * inputs, down), rank, inputs),
             {args.dx.data, args.dx.type, true});
  }
}

void linear_backward(const Gpu& gpu, const LinearBackward& args) {
  const auto& [frames, inputs, outputs] = args.shape;
  const Index rows = frames.batch * frames.time;
  if (rows == 0) return;
  const Tensor staged_dy = operand_of(gpu, frames, outputs, args.dy);
  const Matrix dy = matrix(staged_dy, rows, outputs);
  if (args.dx)
    multiply(gpu, dy, matrix(stage_weights(gpu, outputs * inputs, args.weight), outputs, inputs), args.dx);
  if (args.dweight != nullptr) {
    multiply(gpu, dy.transpose(), matrix(operand_of(gpu, frames, inputs, args.x), rows, inputs),
             OutputView::adding_to(args.dweight));
  }
  if (args.adapter.rank > 0) adapter_backward(gpu, args, dy);
  add_bias_gradient(gpu, frames, outputs, args.dy, outputs, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const LinearForward& args) { cuda::linear_forward(gpu, args); }

void run(cuda::Gpu& gpu, const LinearBackward& args) { cuda::linear_backward(gpu, args); }

}  // namespace asr::kernels

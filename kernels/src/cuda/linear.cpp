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
  if (args.bias != nullptr) unstage(gpu, {frames, outputs}, args.y.f32(), args.y, {args.bias, outputs});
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
  add_bias_gradient(gpu, frames, outputs, args.dy, outputs, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const LinearForward& args) { cuda::linear_forward(gpu, args); }

void run(cuda::Gpu& gpu, const LinearBackward& args) { cuda::linear_backward(gpu, args); }

}  // namespace asr::kernels

#include "asr/kernels/linear.h"

#include "cuda/product.h"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

void linear_forward(const Gpu& gpu, const LinearForward& args) {
  const auto& [frames, inputs, outputs] = args.shape;
  const Index rows = frames.batch * frames.time;
  if (rows == 0) return;
  const Tensor x = stage(gpu, {frames, inputs}, args.x, gpu.operand_type());
  const Tensor weight = stage_weights(gpu, outputs * inputs, args.weight);
  multiply(gpu, matrix(x, rows, inputs), matrix(weight, outputs, inputs).transpose(), 0, args.y);
  unstage(gpu, {frames, outputs}, borrow(gpu, args.y, rows * outputs), args.y, {args.bias, outputs});
}

void linear_backward(const Gpu& gpu, const LinearBackward& args) {
  const auto& [frames, inputs, outputs] = args.shape;
  const Index rows = frames.batch * frames.time;
  if (rows == 0) return;
  const Tensor staged_dy = stage(gpu, {frames, outputs}, args.dy, gpu.operand_type());
  const Matrix dy = matrix(staged_dy, rows, outputs);
  if (args.dx != nullptr)
    multiply(gpu, dy, matrix(stage_weights(gpu, outputs * inputs, args.weight), outputs, inputs), 1, args.dx);
  if (args.dweight != nullptr) {
    multiply(gpu, dy.transpose(),
             matrix(stage(gpu, {frames, inputs}, args.x, gpu.operand_type()), rows, inputs), 1, args.dweight);
  }
  add_bias_gradient(gpu, frames, outputs, args.dy, outputs, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const LinearForward& args) { cuda::linear_forward(gpu, args); }

void run(cuda::Gpu& gpu, const LinearBackward& args) { cuda::linear_backward(gpu, args); }

}  // namespace asr::kernels

// Staging has to copy each operand anyway, so it adds the padding too, which cuDNN could not make causal.

#include "asr/kernels/convolution.h"

#include "asr/core/units.h"
#include "cuda/convolution_plan.h"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

struct Layout {
  explicit Layout(const ConvolutionShape& shape)
      : geometry{.batch = shape.input.batch,
                 .input_channels = shape.input_channels,
                 .output_channels = shape.output_channels,
                 .groups = shape.groups,
                 // Rounded, so that lengths share plans.
                 .time = {round_up<Index>(shape.output.time, 8), shape.time.kernel, shape.time.stride},
                 .band = {shape.output_bands, shape.band.kernel, shape.band.stride}},
        x{.frames = shape.input,
          .width = shape.input_bands * shape.input_channels,
          .staged_time = geometry.time.inputs(),
          .staged_width = geometry.band.inputs() * shape.input_channels,
          .time_offset = shape.time.pad_before,
          .column_offset = shape.band.pad_before * shape.input_channels},
        y{.frames = shape.output,
          .width = shape.output_bands * shape.output_channels,
          .staged_time = geometry.time.outputs} {}

  bool empty() const { return geometry.batch * geometry.time.outputs == 0; }

  ConvolutionGeometry geometry;
  Placement x;
  Placement y;
};

void convolution_forward(Gpu& gpu, const ConvolutionForward& args) {
  const Layout layout(args.shape);
  if (layout.empty()) return;
  const Tensor x = stage(gpu, layout.x, args.x, gpu.operand_type());
  const Tensor weight = stage_weights(gpu, layout.geometry.weights(), args.weight);
  const Tensor y = gpu.scratch(layout.y.staged_shape(), gpu.operand_type());
  convolve(gpu, layout.geometry, ConvolutionPass::output, {x.raw(), weight.raw(), y.raw()});
  unstage(gpu, layout.y, y, args.y, {args.bias, args.shape.output_channels});
}

void convolution_backward(Gpu& gpu, const ConvolutionBackward& args) {
  const Layout layout(args.shape);
  if (layout.empty()) return;
  const Index weights = layout.geometry.weights();
  const Tensor dy = stage(gpu, layout.y, args.dy, gpu.operand_type());
  if (args.dx != nullptr) {
    const Tensor weight = stage_weights(gpu, weights, args.weight);
    const Tensor dx = gpu.scratch(layout.x.staged_shape(), gpu.operand_type());
    convolve(gpu, layout.geometry, ConvolutionPass::input_gradient, {dx.raw(), weight.raw(), dy.raw()});
    add_staged(gpu, layout.x, dx, args.dx);
  }
  if (args.dweight != nullptr) {
    const Tensor x = stage(gpu, layout.x, args.x, gpu.operand_type());
    const Tensor dweight = gpu.scratch({weights}, gpu.operand_type());
    convolve(gpu, layout.geometry, ConvolutionPass::weight_gradient, {x.raw(), dweight.raw(), dy.raw()});
    add_from_segments(gpu, {{args.dweight, 0, weights}}, dweight);
  }
  add_bias_gradient(gpu, layout.y.frames, layout.y.width, args.dy, args.shape.output_channels, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const ConvolutionForward& args) { cuda::convolution_forward(gpu, args); }

void run(cuda::Gpu& gpu, const ConvolutionBackward& args) { cuda::convolution_backward(gpu, args); }

}  // namespace asr::kernels

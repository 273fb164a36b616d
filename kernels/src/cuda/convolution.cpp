// A bf16 input goes to cuDNN directly if cuDNN's symmetric padding gives the right outputs. Any other input
// is copied (staged), and that copy adds the padding.

#include "asr/kernels/convolution.h"

#include "asr/core/units.h"
#include "asr/kernels/fused.h"
#include "cuda/convolution_plan.h"
#include "cuda/halving_depthwise.h"
#include "cuda/staging.h"

namespace asr::kernels {
namespace cuda {
namespace {

using Axis = ConvolutionGeometry::Axis;

Axis padded_by_cudnn(const ConvolutionAxis& axis, Index inputs) {
  return {inputs, axis.kernel, axis.stride, axis.pad_before};
}

Axis padded_by_staging(const ConvolutionAxis& axis, Index outputs) {
  return {((outputs - 1) * axis.stride) + axis.kernel, axis.kernel, axis.stride, 0};
}

class Layout {
 public:
  // Rounds the time axis up so that similar lengths share a cuDNN plan. That is done here for an f32 output;
  // a bf16 one was rounded with its batch.
  Layout(const ConvolutionShape& shape, DType x_type, DType y_type)
      : geometry{shape.input.batch,
                 shape.input_channels,
                 shape.output_channels,
                 shape.groups,
                 padded_by_cudnn(shape.time, shape.input.time),
                 padded_by_cudnn(shape.band, shape.input_bands)},
        stages_x_(x_type != DType::bf16 || geometry.time.outputs() != shape.output.time ||
                  geometry.band.outputs() != shape.output_bands),
        stages_y_(y_type != DType::bf16) {
    if (stages_x_) {
      const Index frames =
          stages_y_ ? coarse_length(round_up<Index>(shape.output.time, 8)) : shape.output.time;
      geometry.time = padded_by_staging(shape.time, frames);
      geometry.band = padded_by_staging(shape.band, shape.output_bands);
    }
    x = {.frames = shape.input,
         .width = shape.input_bands * shape.input_channels,
         .staged_time = geometry.time.inputs,
         .staged_width = geometry.band.inputs * shape.input_channels,
         .time_offset = stages_x_ ? shape.time.pad_before : 0,
         .column_offset = stages_x_ ? shape.band.pad_before * shape.input_channels : 0};
    y = {.frames = shape.output,
         .width = shape.output_bands * shape.output_channels,
         .staged_time = geometry.time.outputs()};
  }

  bool stages_x() const { return stages_x_; }
  bool stages_y() const { return stages_y_; }

  Tensor input(const Gpu& gpu, InputView values) const {
    return stages_x_ ? stage(gpu, x, values, gpu.operand_type())
                     : borrow(gpu, values, x.staged_shape().elements());
  }
  Tensor output_gradient(const Gpu& gpu, InputView values) const {
    return stages_y_ ? stage(gpu, y, values, gpu.operand_type())
                     : borrow(gpu, values, y.staged_shape().elements());
  }

  ConvolutionGeometry geometry;
  Placement x{};
  Placement y{};

 private:
  bool stages_x_;
  bool stages_y_;
};

bool is_empty(const ConvolutionShape& shape) { return shape.output.batch * shape.output.time == 0; }

bool suits_depthwise(const ConvolutionShape& shape, std::initializer_list<const void*> arrays) {
  return Depthwise::suits(shape) && std::ranges::all_of(arrays, is_aligned);
}

bool suits_halving(const ConvolutionShape& shape, std::initializer_list<const void*> arrays) {
  return is_halving_depthwise(shape) && std::ranges::all_of(arrays, is_aligned);
}

void convolution_forward(Gpu& gpu, const ConvolutionForward& args) {
  if (is_empty(args.shape)) return;
  if (suits_depthwise(args.shape, {args.x.data, args.bias, args.y.data})) {
    run(gpu,
        DepthwiseForward{{args.shape, false, args.x, nullptr, args.weight.values.f32()}, args.bias, args.y});
    return;
  }
  if (suits_halving(args.shape, {args.x.data, args.bias, args.y.data})) {
    halving_depthwise_forward(gpu, args);
    return;
  }
  const Layout layout(args.shape, args.x.type, args.y.type);
  const Tensor x = layout.input(gpu, args.x);
  const Tensor weight = stage_weights(gpu, layout.geometry.weights(), args.weight);
  const Tensor y = layout.stages_y() ? gpu.scratch(layout.y.staged_shape(), gpu.operand_type()) : Tensor();
  convolve(gpu, layout.geometry, ConvolutionPass::output,
           {x.raw(), weight.raw(), y.defined() ? y.raw() : args.y.data});
  if (y.defined()) unstage(gpu, layout.y, y, args.y, {args.bias, args.shape.output_channels});
}

void convolve_backward(Gpu& gpu, const ConvolutionBackward& args) {
  const Layout layout(args.shape, args.x.type, args.dy.type);
  const Index weights = layout.geometry.weights();
  const Tensor dy = layout.output_gradient(gpu, args.dy);
  if (args.dx) {
    // When cuDNN writes dx in place, its padding is not zeroed. The backward kernel that reads dx ignores the
    // padding.
    const bool in_place = !layout.stages_x() && args.dx.type == DType::bf16 && !args.dx.accumulate;
    const Tensor weight = stage_weights(gpu, weights, args.weight);
    const Tensor dx = in_place ? Tensor() : gpu.scratch(layout.x.staged_shape(), gpu.operand_type());
    convolve(gpu, layout.geometry, ConvolutionPass::input_gradient,
             {in_place ? args.dx.data : dx.raw(), weight.raw(), dy.raw()});
    if (!in_place) unstage(gpu, layout.x, dx, args.dx);
  }
  if (args.dweight != nullptr) {
    const Tensor x = layout.input(gpu, args.x);
    const Tensor dweight = gpu.scratch({weights}, gpu.operand_type());
    convolve(gpu, layout.geometry, ConvolutionPass::weight_gradient, {x.raw(), dweight.raw(), dy.raw()});
    add_from_segments(gpu, {{args.dweight, 0, weights}}, dweight);
  }
}

void convolution_backward(Gpu& gpu, const ConvolutionBackward& args) {
  const ConvolutionShape& shape = args.shape;
  if (is_empty(shape)) {
    const Index elements = shape.input.batch * shape.input.time * shape.input_bands * shape.input_channels;
    if (args.dx && !args.dx.accumulate)
      borrow(gpu, {args.dx.data, args.dx.type}, elements).zero(gpu.context());
    return;
  }
  if (suits_depthwise(shape, {args.x.data, args.dy.data, args.dx.data})) {
    run(gpu, DepthwiseBackward{{shape, false, args.x, nullptr, args.weight.values.f32()},
                               args.dy,
                               args.dx,
                               nullptr,
                               args.dweight,
                               nullptr});
  } else if (suits_halving(shape, {args.x.data, args.dy.data, args.dx.data})) {
    halving_depthwise_backward(gpu, args);
  } else {
    convolve_backward(gpu, args);
  }
  add_bias_gradient(gpu, shape.output, shape.output_bands * shape.output_channels, args.dy,
                    shape.output_channels, args.dbias);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const ConvolutionForward& args) { cuda::convolution_forward(gpu, args); }

void run(cuda::Gpu& gpu, const ConvolutionBackward& args) { cuda::convolution_backward(gpu, args); }

}  // namespace asr::kernels

#pragma once

// The convolution of FastConformer's subsampling: depthwise, 3 x 3, with a stride of 2 and one zero of
// padding at each edge. It is bound by memory traffic, so it has its own kernels instead of cuDNN's grouped
// ones.

#include "asr/kernels/convolution.h"

namespace asr::kernels::cuda {

/// Whether the kernels support this shape. Their arrays must also be 16-byte aligned.
inline bool is_halving_depthwise(const ConvolutionShape& shape) {
  const auto halves = [](const ConvolutionAxis& axis) {
    return axis.kernel == 3 && axis.stride == 2 && axis.pad_before == 1;
  };
  return shape.groups == shape.input_channels && shape.groups == shape.output_channels &&
         shape.groups % 4 == 0 && halves(shape.time) && halves(shape.band) &&
         shape.output_bands == (shape.input_bands + 1) / 2 && shape.output.time == (shape.input.time + 1) / 2;
}

void halving_depthwise_forward(const Gpu& gpu, const ConvolutionForward& args);
/// Does not compute the bias's gradient.
void halving_depthwise_backward(const Gpu& gpu, const ConvolutionBackward& args);

}  // namespace asr::kernels::cuda

#pragma once

// A convolution over time in which each channel has its own filter. As products it would be thousands of tiny
// ones, so it has loops of its own, in f32 at any precision.

#include "asr/kernels/convolution.h"

namespace asr::kernels::cpu {

inline bool is_depthwise(const ConvolutionShape& shape) {
  return shape.groups > 1 && shape.groups == shape.input_channels && shape.groups == shape.output_channels &&
         shape.input_bands == 1 && shape.output_bands == 1 && shape.band.kernel == 1 &&
         shape.band.pad_before == 0 && shape.time.stride == 1;
}

void depthwise_forward(Team& team, const ConvolutionForward& args);
/// All but the bias's gradient.
void depthwise_backward(Team& team, const ConvolutionBackward& args);

}  // namespace asr::kernels::cpu

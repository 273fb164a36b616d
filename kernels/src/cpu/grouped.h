#pragma once

// Convolutions with many narrow groups. With im2col and GEMM they would spend most of their time
// copying, so they have their own loops, which use f32 at any precision.

#include "asr/kernels/convolution.h"

namespace asr::kernels::cpu {

inline bool has_many_groups(const ConvolutionShape& shape) {
  return shape.groups >= 4 && shape.input_bands == 1 && shape.output_bands == 1 && shape.band.kernel == 1 &&
         shape.band.pad_before == 0 && shape.time.stride == 1;
}

/// Whether a convolution with many groups is depthwise: each channel has its own filter.
inline bool is_depthwise(const ConvolutionShape& shape) {
  return has_many_groups(shape) && shape.groups == shape.input_channels &&
         shape.groups == shape.output_channels;
}

/// Whether a convolution is depthwise over both time and bands.
inline bool is_depthwise_2d(const ConvolutionShape& shape) {
  return shape.groups >= 4 && shape.groups == shape.input_channels && shape.groups == shape.output_channels &&
         (shape.input_bands > 1 || shape.band.kernel > 1);
}

/// The backward functions do not compute the bias's gradient.
void depthwise_forward(Team& team, const ConvolutionForward& args);
void depthwise_backward(Team& team, const ConvolutionBackward& args);
void depthwise_2d_forward(Team& team, const ConvolutionForward& args);
void depthwise_2d_backward(Team& team, const ConvolutionBackward& args);
void grouped_forward(Team& team, const ConvolutionForward& args);
void grouped_backward(Team& team, const ConvolutionBackward& args);

}  // namespace asr::kernels::cpu

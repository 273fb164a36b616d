#pragma once

#include "asr/kernels/launch.h"
#include "asr/kernels/pointwise.h"
#include "asr/kernels/weight_view.h"

namespace asr::kernels {

/// Output position p reads input positions p * stride - pad_before + [0, kernel); those outside are zeros.
struct ConvolutionAxis {
  Index kernel = 1;
  Index stride = 1;
  Index pad_before = 0;
};

/// The sizes of a 2-D convolution over time and frequency bands, with channels last (NHWC), as cuDNN prefers.
/// A 1-D convolution has one band.
struct ConvolutionShape {
  Frames input;
  Frames output;
  Index input_channels;
  Index output_channels;
  Index groups = 1;
  Index input_bands = 1;
  Index output_bands = 1;
  ConvolutionAxis time;
  ConvolutionAxis band;
};

/// A bf16 output gets no bias, and its padding is not zeroed: the fused kernel that reads it does both. On
/// the CPU, the weight of a convolution with one group may be int8.
struct ConvolutionForward {
  ConvolutionShape shape;
  InputView x;        // [batch, input time, input_bands, input_channels]
  WeightView weight;  // [output_channels, time.kernel, band.kernel, input_channels / groups]
  const float* bias;  // [output_channels]; null if there is no bias
  OutputView y;       // [batch, output time, output_bands, output_channels]
  FusedActivation activation;
};

struct ConvolutionBackward {
  ConvolutionShape shape;
  InputView x;
  WeightView weight;
  InputView dy;
  OutputView dx;
  float* dweight;
  float* dbias;
};

void run(cpu::Team& team, const ConvolutionForward& args);
void run(cpu::Team& team, const ConvolutionBackward& args);
void run(cuda::Gpu& gpu, const ConvolutionForward& args);
void run(cuda::Gpu& gpu, const ConvolutionBackward& args);

}  // namespace asr::kernels

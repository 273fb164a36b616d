#pragma once

#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// Batch norm with fixed statistics, fused with the bias before it and the activation after it:
/// y = function((x + bias - mean) / sqrt(variance + epsilon) * scale + shift). The activations are [batch,
/// time, width], and the other arrays are [width].
struct FrozenBatchNorm {
  Frames frames;
  Index width;
  Activation function;
  float ceiling;
  float epsilon;
  const float* bias;  // null if there is no bias; always null on the CPU, where the convolution adds it
  const float* mean;
  const float* variance;
  const float* scale;
  const float* shift;
};

struct FrozenBatchNormForward {
  FrozenBatchNorm op;
  InputView x;
  OutputView y;
};

struct FrozenBatchNormBackward {
  FrozenBatchNorm op;
  InputView x;
  InputView dy;
  OutputView dx;
  float* dbias;
  float* dscale;
  float* dshift;
  PendingSums* pending;
};

void run(cpu::Team& team, const FrozenBatchNormForward& args);
void run(cpu::Team& team, const FrozenBatchNormBackward& args);
void run(cuda::Gpu& gpu, const FrozenBatchNormForward& args);
void run(cuda::Gpu& gpu, const FrozenBatchNormBackward& args);

}  // namespace asr::kernels

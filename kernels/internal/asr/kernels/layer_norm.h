#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Layer norm of each frame: y = (x - mean) / sqrt(variance + epsilon) * scale + shift.
struct LayerNormForward {
  Frames frames;
  Index width;
  float epsilon;
  const float* x;      // [batch, time, width]
  const float* scale;  // [width]
  const float* shift;  // [width]
  float* y;
  float* moments;  // [batch, time, 2]: each frame's mean and inverse standard deviation
};

struct LayerNormBackward {
  Frames frames;
  Index width;
  const float* x;
  const float* scale;
  const float* moments;
  const float* dy;
  float* dx;
  float* dscale;
  float* dshift;
};

void run(cpu::Team& team, const LayerNormForward& args);
void run(cpu::Team& team, const LayerNormBackward& args);
void run(cuda::Gpu& gpu, const LayerNormForward& args);
void run(cuda::Gpu& gpu, const LayerNormBackward& args);

}  // namespace asr::kernels

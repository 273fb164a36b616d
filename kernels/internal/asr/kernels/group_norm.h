#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Neighbouring channels make a group.
struct GroupNormShape {
  Frames frames;
  Index width;
  Index groups;
};

/// y = (x - mean) / sqrt(variance + epsilon) * scale + shift, over a group's channels in all of an
/// utterance's frames.
struct GroupNormForward {
  GroupNormShape shape;
  float epsilon;
  const float* x;      // [batch, time, width]
  const float* scale;  // [width]
  const float* shift;  // [width]
  float* y;
  float* moments;  // [batch, 2, width]: the mean and the inverse deviation of each channel's group
};

struct GroupNormBackward {
  GroupNormShape shape;
  const float* x;
  const float* scale;
  const float* moments;
  const float* dy;
  float* dx;
  float* dscale;
  float* dshift;
};

void run(cpu::Team& team, const GroupNormForward& args);
void run(cpu::Team& team, const GroupNormBackward& args);
void run(cuda::Gpu& gpu, const GroupNormForward& args);
void run(cuda::Gpu& gpu, const GroupNormBackward& args);

}  // namespace asr::kernels

#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// The sizes of a group norm. Each group is a run of consecutive channels.
struct GroupNormShape {
  Frames frames;
  Index width;
  Index groups;
};

/// Group norm: y = (x - mean) / sqrt(variance + epsilon) * scale + shift. The statistics cover a group's
/// channels in all of an utterance's frames.
struct GroupNormForward {
  GroupNormShape shape;
  float epsilon;
  const float* x;      // [batch, time, width]
  const float* scale;  // [width]
  const float* shift;  // [width]
  float* y;
  float* moments;  // [batch, 2, width]: the mean and inverse standard deviation of each channel's group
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

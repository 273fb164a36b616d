#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

struct LinearShape {
  Frames frames;
  Index inputs;
  Index outputs;
};

/// y = x weight^T + bias.
struct LinearForward {
  LinearShape shape;
  const float* x;       // [batch, time, inputs]
  const float* weight;  // [outputs, inputs]
  const float* bias;    // [outputs], or null
  float* y;             // [batch, time, outputs]
};

struct LinearBackward {
  LinearShape shape;
  const float* x;
  const float* weight;
  const float* dy;
  float* dx;
  float* dweight;
  float* dbias;
};

void run(cpu::Team& team, const LinearForward& args);
void run(cpu::Team& team, const LinearBackward& args);
void run(cuda::Gpu& gpu, const LinearForward& args);
void run(cuda::Gpu& gpu, const LinearBackward& args);

}  // namespace asr::kernels

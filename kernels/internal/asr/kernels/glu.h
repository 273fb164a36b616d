#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Gated linear unit (GLU): y = a * sigmoid(b), where a and b are the two halves of a frame of x.
struct GluForward {
  Frames frames;
  Index width;
  const float* x;  // [batch, time, 2 * width]
  float* y;        // [batch, time, width]
};

struct GluBackward {
  Frames frames;
  Index width;
  const float* x;
  const float* dy;
  float* dx;
};

void run(cpu::Team& team, const GluForward& args);
void run(cpu::Team& team, const GluBackward& args);
void run(cuda::Gpu& gpu, const GluForward& args);
void run(cuda::Gpu& gpu, const GluBackward& args);

}  // namespace asr::kernels

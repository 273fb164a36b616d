#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

struct LogSoftmaxForward {
  Frames frames;
  Index width;
  const float* x;  // [batch, time, width]
  float* y;
};

struct LogSoftmaxBackward {
  Frames frames;
  Index width;
  const float* y;
  const float* dy;
  float* dx;
};

void run(cpu::Team& team, const LogSoftmaxForward& args);
void run(cpu::Team& team, const LogSoftmaxBackward& args);
void run(cuda::Gpu& gpu, const LogSoftmaxForward& args);
void run(cuda::Gpu& gpu, const LogSoftmaxBackward& args);

}  // namespace asr::kernels

#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Turns column i and column i + head_size / 2 of each head as a point in the plane. An odd head's last
/// column stays as it is. The backward pass is the same kernel, turning the other way.
struct Rotate {
  Frames frames;
  Index width;
  Index head_size;
  const float* cos_sin;  // [time, head_size / 2, 2]: cosines and sines
  bool backward;         // y += the inverse rotation of x
  const float* x;        // [batch, time, width]
  float* y;
};

void run(cpu::Team& team, const Rotate& args);
void run(cuda::Gpu& gpu, const Rotate& args);

}  // namespace asr::kernels

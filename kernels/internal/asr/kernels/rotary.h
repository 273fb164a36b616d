#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Rotary position embedding (RoPE): rotates each pair of columns (i, i + head_size / 2) of each head. The
/// last column of an odd-sized head is unchanged. The backward pass is the same kernel with the inverse
/// rotation.
struct Rotate {
  Frames frames;
  Index width;
  Index head_size;
  const float* cos_sin;  // [time, head_size / 2, 2]: cosines and sines
  bool backward;         // true for the backward pass: y += the inverse rotation of x
  const float* x;        // [batch, time, width]
  float* y;
};

void run(cpu::Team& team, const Rotate& args);
void run(cuda::Gpu& gpu, const Rotate& args);

}  // namespace asr::kernels

#pragma once

#include "asr/kernels/launch.h"
#include "asr/kernels/views.h"

namespace asr::kernels {

struct Masks {
  Frames frames;
  Index width;
  const float* kept_frames;    // [batch, time]: 1 or 0
  const float* kept_channels;  // [batch, width]: the same
};

/// y = x in a kept frame and `fill` in any other, but 0 in a channel that is not kept.
struct MaskForward {
  Masks masks;
  const float* x;     // [batch, time, width]
  const float* fill;  // [width]
  float* y;
};

struct MaskBackward {
  Masks masks;
  const float* dy;
  OutputView dx;
  float* dfill;
};

void run(cpu::Team& team, const MaskForward& args);
void run(cpu::Team& team, const MaskBackward& args);
void run(cuda::Gpu& gpu, const MaskForward& args);
void run(cuda::Gpu& gpu, const MaskBackward& args);

}  // namespace asr::kernels

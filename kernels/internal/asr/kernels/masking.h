#pragma once

#include "asr/kernels/launch.h"
#include "asr/kernels/views.h"

namespace asr::kernels {

struct Masks {
  Frames frames;
  Index width;
  const float* kept_frames;    // [batch, time]: 1 to keep a frame, 0 to mask it
  const float* kept_channels;  // [batch, width]: 1 to keep a channel, 0 to mask it
};

/// Time and channel masking, as in wav2vec2's SpecAugment: a masked frame becomes `fill`, a masked channel
/// becomes 0, and elsewhere y = x.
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

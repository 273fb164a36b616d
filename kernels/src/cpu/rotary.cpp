#include "asr/kernels/rotary.h"

#include <algorithm>

#include "cpu/team.h"

namespace asr::kernels {

void run(cpu::Team& team, const Rotate& args) {
  const Index half = args.head_size / 2;
  const float sign = args.backward ? -1 : 1;
  const auto rotate = [&](cpu::Team&, const cpu::Frame& frame) {
    const float* cos_sin = args.cos_sin + (2 * frame.time * half);
    const float* x = args.x + (frame.row * args.width);
    float* y = args.y + (frame.row * args.width);
    if (!args.backward) std::fill_n(y, args.width, 0.0F);
    for (Index head = 0; head < args.width; head += args.head_size) {
      for (Index i = 0; i < half; ++i) {
        const float cosine = cos_sin[2 * i];
        const float sine = sign * cos_sin[(2 * i) + 1];
        const float first = x[head + i];
        const float second = x[head + half + i];
        y[head + i] += (first * cosine) - (second * sine);
        y[head + half + i] += (second * cosine) + (first * sine);
      }
      if (args.head_size % 2 != 0) y[head + (2 * half)] += x[head + (2 * half)];
    }
  };
  for_each_frame(team, args.frames, args.width, args.backward ? nullptr : args.y, rotate);
}

}  // namespace asr::kernels

#include "asr/kernels/masking.h"

#include "cpu/rows.h"
#include "cpu/team.h"

namespace asr::kernels {

void run(cpu::Team& team, const MaskForward& args) {
  const Masks& masks = args.masks;
  const Index width = masks.width;
  for_each_frame(team, masks.frames, width, args.y, [&](cpu::Team&, const cpu::Frame& frame) {
    const float* source = masks.kept_frames[frame.row] != 0 ? args.x + (frame.row * width) : args.fill;
    const float* kept = masks.kept_channels + (frame.utterance * width);
    float* y = args.y + (frame.row * width);
    for (Index i = 0; i < width; ++i) y[i] = source[i] * kept[i];
  });
}

void run(cpu::Team& team, const MaskBackward& args) {
  const Masks& masks = args.masks;
  const Index width = masks.width;
  const Tensor partial = team.zeros({team.size(), width});
  float* const sums = partial.data();
  for_each_frame(team, masks.frames, width, nullptr, [&](cpu::Team& member, const cpu::Frame& frame) {
    const bool shown = masks.kept_frames[frame.row] != 0;
    if (shown && !args.dx) return;
    const float* kept = masks.kept_channels + (frame.utterance * width);
    const float* dy = args.dy + (frame.row * width);
    float* target = shown ? args.dx.f32() + (frame.row * width) : sums + (member.rank() * width);
    for (Index i = 0; i < width; ++i) target[i] += dy[i] * kept[i];
  });
  add_partial_sums(sums, team.size(), width, width, args.dfill);
}

}  // namespace asr::kernels

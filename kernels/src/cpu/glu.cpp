#include "asr/kernels/glu.h"

#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/glu.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "math/activations-inl.h"

using cpu::Frame;
using cpu::Team;

void glu_forward(Team& team, const GluForward& args) {
  const Index width = args.width;
  for_each_frame(team, args.frames, width, args.y, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* x = args.x + (2 * frame.row * width);
    float* y = args.y + (frame.row * width);
    for_each_vector(width,
                    [=](auto at) HWY_ATTR { at.store(y, at.load(x) * Sigmoid::value(at.load(x + width))); });
  });
}

void glu_backward(Team& team, const GluBackward& args) {
  const Index width = args.width;
  for_each_frame(team, args.frames, width, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* x = args.x + (2 * frame.row * width);
    const float* dy = args.dy + (frame.row * width);
    float* dx = args.dx + (2 * frame.row * width);
    for_each_vector(width, [=](auto at) HWY_ATTR {
      const Real gate = Sigmoid::value(at.load(x + width));
      at.store(dx, mul_add(at.load(dy), gate, at.load(dx)));
      at.store(dx + width,
               mul_add(at.load(dy) * at.load(x), Sigmoid::slope_at_value(gate), at.load(dx + width)));
    });
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(GluForward, glu_forward)
ASR_CPU_KERNEL(GluBackward, glu_backward)

}  // namespace asr::kernels
#endif

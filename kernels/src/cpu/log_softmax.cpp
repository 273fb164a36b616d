#include "asr/kernels/log_softmax.h"

#include <cmath>

#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/log_softmax.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/softmax-inl.h"

using cpu::Frame;
using cpu::Team;

void log_softmax_forward(Team& team, const LogSoftmaxForward& args) {
  for_each_frame(team, args.frames, args.width, args.y, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* x = args.x + (frame.row * args.width);
    float* y = args.y + (frame.row * args.width);
    const Normalizer normalizer = normalizer_of(x, args.width);
    for_each_vector(args.width,
                    [=](auto at) HWY_ATTR { at.store(y, normalizer.log_probability(at.load(x))); });
  });
}

void log_softmax_backward(Team& team, const LogSoftmaxBackward& args) {
  for_each_frame(team, args.frames, args.width, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* y = args.y + (frame.row * args.width);
    const float* dy = args.dy + (frame.row * args.width);
    float* dx = args.dx + (frame.row * args.width);
    const float total = sum_over(args.width, [=](auto at) HWY_ATTR { return at.load(dy); });
    for_each_vector(args.width, [=](auto at) HWY_ATTR {
      at.store(dx, at.load(dx) + mul_add(exp(at.load(y)), -total, at.load(dy)));
    });
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(LogSoftmaxForward, log_softmax_forward)
ASR_CPU_KERNEL(LogSoftmaxBackward, log_softmax_backward)

}  // namespace asr::kernels
#endif

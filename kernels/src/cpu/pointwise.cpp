#include "asr/kernels/pointwise.h"

#include "asr/core/random.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/pointwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "math/activations-inl.h"
#include "math/pointwise-inl.h"

using cpu::Frame;
using cpu::Team;

// Calls `body(functor, at, drop)` for each SIMD vector of each unpadded frame. `at` is its position in the
// whole array, and `drop` applies dropout.
template <class Body>
void for_each_place(Team& team, const Pointwise& op, float* output, const Body& body) {
  const auto with = [&](auto functor) HWY_ATTR {
    for_each_frame(team, op.frames, op.width, output, [&](Team&, const Frame& frame) HWY_ATTR {
      const FrameMask mask(op.mask, frame.utterance, frame.time);
      const Word lane = hn::Iota(Words(), 0);
      const float scale = op.scale;
      for_each_vector(op.width, [=, start = frame.row * op.width](auto at) HWY_ATTR {
        const Word column = lane + static_cast<std::uint32_t>(at.column);
        at.column += start;
        body(functor, at, [=](Real x) HWY_ATTR { return mask.apply(x * scale, column); });
      });
    });
  };
  with_functor(op.function, with, op.ceiling);
}

void pointwise_forward(Team& team, const PointwiseForward& args) {
  for_each_place(team, args.op, args.y.f32(),
                 [x = args.x.f32(), residual = args.residual, y = args.y.f32()](auto functor, auto at,
                                                                                auto drop) HWY_ATTR {
                   const Real kept = drop(functor.value(at.load(x)));
                   at.store(y, residual != nullptr ? at.load(residual) + kept : kept);
                 });
}

void pointwise_backward(Team& team, const PointwiseBackward& args) {
  for_each_place(
      team, args.op, nullptr,
      [x = args.x.f32(), dy = args.dy.f32(), dx = args.dx.f32(), dresidual = args.dresidual.f32()](
          auto functor, auto at, auto drop) HWY_ATTR {
        const Real upstream = at.load(dy);
        if (dresidual != nullptr) at.store(dresidual, at.load(dresidual) + upstream);
        if (dx != nullptr)
          at.store(dx, mul_add(functor.slope(x != nullptr ? at.load(x) : 0.0F), drop(upstream), at.load(dx)));
      });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(PointwiseForward, pointwise_forward)
ASR_CPU_KERNEL(PointwiseBackward, pointwise_backward)

}  // namespace asr::kernels
#endif

#include "asr/kernels/batch_norm.h"

#include <cmath>
#include <vector>

#include "asr/core/random.h"
#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/batch_norm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "math/activations-inl.h"
#include "math/pointwise-inl.h"

using cpu::Frame;
using cpu::Team;

std::vector<float> inverse_deviations(const FrozenBatchNorm& op) {
  std::vector<float> inverses(op.width);
  for (Index i = 0; i < op.width; ++i) inverses[i] = 1 / std::sqrt(op.variance[i] + op.epsilon);
  return inverses;
}

void batch_norm_forward(Team& team, const FrozenBatchNormForward& args) {
  const FrozenBatchNorm& op = args.op;
  const std::vector<float> inverses = inverse_deviations(op);
  const auto with = [&](auto functor) HWY_ATTR {
    for_each_frame(team, op.frames, op.width, args.y.f32(), [&](Team&, const Frame& frame) HWY_ATTR {
      const float* const x = args.x.f32() + (frame.row * op.width);
      float* const y = args.y.f32() + (frame.row * op.width);
      for_each_vector(op.width, [=, inverse = inverses.data()](auto at) HWY_ATTR {
        const Real standard = (at.load(x) - at.load(op.mean)) * at.load(inverse);
        at.store(y, functor.value(mul_add(standard, at.load(op.scale), at.load(op.shift))));
      });
    });
  };
  with_functor(op.function, with, op.ceiling);
}

void batch_norm_backward(Team& team, const FrozenBatchNormBackward& args) {
  const FrozenBatchNorm& op = args.op;
  const Index width = op.width;
  const std::vector<float> inverses = inverse_deviations(op);
  const Tensor partial = team.zeros({team.size(), 2, width});
  float* const sums = partial.data();
  const auto with = [&](auto functor) HWY_ATTR {
    for_each_frame(team, op.frames, width, nullptr, [&](Team& member, const Frame& frame) HWY_ATTR {
      const float* const x = args.x.f32() + (frame.row * width);
      const float* const dy = args.dy.f32() + (frame.row * width);
      float* const dx = args.dx ? args.dx.f32() + (frame.row * width) : nullptr;
      float* const dscale = sums + (2 * width * member.rank());
      float* const dshift = dscale + width;
      for_each_vector(width, [=, inverse = inverses.data()](auto at) HWY_ATTR {
        const Real standard = (at.load(x) - at.load(op.mean)) * at.load(inverse);
        const Real slope =
            at.load(dy) * functor.slope(mul_add(standard, at.load(op.scale), at.load(op.shift)));
        at.store(dscale, mul_add(slope, standard, at.load(dscale)));
        at.store(dshift, at.load(dshift) + slope);
        if (dx != nullptr) at.store(dx, mul_add(slope, at.load(op.scale) * at.load(inverse), at.load(dx)));
      });
    });
  };
  with_functor(op.function, with, op.ceiling);
  add_partial_sums(sums, team.size(), 2 * width, width, args.dscale);
  add_partial_sums(sums + width, team.size(), 2 * width, width, args.dshift);
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(FrozenBatchNormForward, batch_norm_forward)
ASR_CPU_KERNEL(FrozenBatchNormBackward, batch_norm_backward)

}  // namespace asr::kernels
#endif

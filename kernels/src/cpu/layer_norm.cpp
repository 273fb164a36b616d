#include "asr/kernels/layer_norm.h"

#include <cmath>

#include "asr/kernels/fused.h"
#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/layer_norm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

using cpu::Frame;
using cpu::Team;

HWY_INLINE void normalize_row(const LayerNormForward& args, Index row, const float* x) {
  const Index width = args.width;
  const auto count = static_cast<float>(width);
  float* y = args.y + (row * width);
  const float mean = sum_over(width, [=](auto at) HWY_ATTR { return at.load(x); }) / count;
  const float squares = sum_over(width, [=](auto at) HWY_ATTR {
    const Real centred = at.load(x) - mean;
    return centred * centred;
  });
  const float inverse = 1 / std::sqrt((squares / count) + args.epsilon);
  for_each_vector(width, [=, scale = args.scale, shift = args.shift](auto at) HWY_ATTR {
    at.store(y, mul_add((at.load(x) - mean) * inverse, at.load(scale), at.load(shift)));
  });
  args.moments[2 * row] = mean;
  args.moments[(2 * row) + 1] = inverse;
}

void layer_norm_forward(Team& team, const LayerNormForward& args) {
  for_each_frame(team, args.frames, args.width, args.y, [&](Team&, const Frame& frame) HWY_ATTR {
    normalize_row(args, frame.row, args.x + (frame.row * args.width));
  });
}

void add_and_normalize(Team& team, const FusedNormForward& args) {
  const Pointwise& before = args.op.before;
  const Index width = before.width;
  const LayerNormForward norm{before.frames, width,         args.op.epsilon, nullptr,
                              args.op.scale, args.op.shift, args.y.f32(),    args.moments};
  for_each_frame(team, before.frames, width, norm.y, [&](Team&, const Frame& frame) HWY_ATTR {
    const float* x = args.x.f32() + (frame.row * width);
    const float* residual = args.residual_before + (frame.row * width);
    float* const sum = (args.sum != nullptr ? args.sum : norm.y) + (frame.row * width);
    for_each_vector(width, [=, scale = before.scale](auto at) HWY_ATTR {
      __builtin_prefetch(x + width + at.column, 0, 2);
      __builtin_prefetch(residual + width + at.column, 0, 2);
      at.store(sum, at.load(residual) + (at.load(x) * scale));
    });
    normalize_row(norm, frame.row, sum);
  });
  if (args.sum != nullptr) zero_padding(team, before.frames, width, args.sum);
}

// With n the normalised input and g = dy * scale: dx += (g - mean(g) - n * mean(g * n)) / deviation.
void layer_norm_backward(Team& team, const LayerNormBackward& args) {
  const Index width = args.width;
  const Tensor partial = team.zeros({team.size(), 2, width});
  float* const sums = partial.data();
  for_each_frame(team, args.frames, width, nullptr, [&](Team& member, const Frame& frame) HWY_ATTR {
    const float* x = args.x + (frame.row * width);
    const float* dy = args.dy + (frame.row * width);
    const float* scale = args.scale;
    const float mean = args.moments[2 * frame.row];
    const float inverse = args.moments[(2 * frame.row) + 1];
    float* dscale = sums + (2 * width * member.rank());
    float* dshift = dscale + width;

    Real sum_g = 0.0F;
    Real sum_gn = 0.0F;
    for_each_vector(width, [=, &sum_g, &sum_gn](auto at) HWY_ATTR {
      const Real upstream = at.load(dy);
      const Real n = (at.load(x) - mean) * inverse;
      const Real g = upstream * at.load(scale);
      sum_g = sum_g + g;
      sum_gn = mul_add(g, n, sum_gn);
      at.store(dscale, mul_add(upstream, n, at.load(dscale)));
      at.store(dshift, upstream + at.load(dshift));
    });
    if (args.dx == nullptr) return;

    float* dx = args.dx + (frame.row * width);
    const float mean_g = sum_of_lanes(sum_g) / static_cast<float>(width);
    const float mean_gn = sum_of_lanes(sum_gn) / static_cast<float>(width);
    for_each_vector(width, [=](auto at) HWY_ATTR {
      const Real centred_g =
          (at.load(dy) * at.load(scale)) - mul_add(at.load(x) - mean, inverse * mean_gn, mean_g);
      at.store(dx, mul_add(centred_g, inverse, at.load(dx)));
    });
  });
  add_partial_sums(sums, team.size(), 2 * width, width, args.dscale);
  add_partial_sums(sums + width, team.size(), 2 * width, width, args.dshift);
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(LayerNormForward, layer_norm_forward)
ASR_CPU_KERNEL(FusedNormForward, add_and_normalize)
ASR_CPU_KERNEL(LayerNormBackward, layer_norm_backward)

}  // namespace asr::kernels
#endif

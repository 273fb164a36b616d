#include "cpu/grouped.h"

#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/depthwise.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

using cpu::Frame;
using cpu::Team;

// The depthwise weights, transposed to [taps, channels].
Tensor taps_of(const Team& team, const ConvolutionShape& shape, const float* weight) {
  Tensor taps = team.scratch({shape.time.kernel, shape.groups});
  transpose_words({weight, shape.time.kernel}, shape.groups, shape.time.kernel, {taps.data(), shape.groups});
  return taps;
}

// The range of kernel taps that fall on unpadded frames of `other`. Tap k falls on frame `time + k *
// direction`.
struct TapRange {
  TapRange(const ConvolutionShape& shape, const Frames& other, Index utterance, Index time, Index direction)
      : begin(std::max<Index>(0, direction > 0 ? -time : time - other.lengths[utterance] + 1)),
        end(std::min(shape.time.kernel, direction > 0 ? other.lengths[utterance] - time : time + 1)),
        start(((utterance * other.time) + time) * shape.groups),
        step(direction * shape.groups) {}

  Index offset(Index tap) const { return start + (tap * step); }

  Index begin;
  Index end;
  Index start;
  Index step;
};

TapRange inputs_of(const ConvolutionShape& shape, const Frame& output) {
  return {shape, shape.input, output.utterance, output.time - shape.time.pad_before, 1};
}

// y = base + the sum over the taps of each tap times its frame. A null `base` means zeros.
HWY_INLINE void filter(const TapRange& tap_range, const float* taps, const float* frames, Index width,
                       const float* base, float* y) {
  for_each_vector(width, [=](auto at) HWY_ATTR {
    Real sum = base != nullptr ? at.load(base) : 0.0F;
    for (Index tap = tap_range.begin; tap < tap_range.end; ++tap)
      sum = mul_add(at.load(taps + (tap * width)), at.load(frames + tap_range.offset(tap)), sum);
    at.store(y, sum);
  });
}

void filter_channels(Team& team, const ConvolutionForward& args) {
  const Index width = args.shape.groups;
  const Tensor taps = taps_of(team, args.shape, args.weight.values.f32());
  for_each_frame(team, args.shape.output, width, args.y.f32(), [&](Team&, const Frame& frame) HWY_ATTR {
    filter(inputs_of(args.shape, frame), taps.data(), args.x.f32(), width, args.bias,
           args.y.f32() + (frame.row * width));
  });
}

void add_tap_gradients(Team& team, const ConvolutionBackward& args) {
  const Index width = args.shape.groups;
  const Index kernel = args.shape.time.kernel;
  const Tensor partial = team.zeros({team.size(), kernel, width});
  float* const sums = partial.data();
  for_each_frame(team, args.shape.output, width, nullptr, [&](Team& member, const Frame& frame) HWY_ATTR {
    const TapRange tap_range = inputs_of(args.shape, frame);
    float* const own = sums + (member.rank() * kernel * width);
    for_each_vector(width, [=, x = args.x.f32(), dy = args.dy.f32() + (frame.row * width)](auto at) HWY_ATTR {
      const Real upstream = at.load(dy);
      for (Index tap = tap_range.begin; tap < tap_range.end; ++tap) {
        float* const sum = own + (tap * width);
        at.store(sum, mul_add(upstream, at.load(x + tap_range.offset(tap)), at.load(sum)));
      }
    });
  });
  for (Index row = 0; row < team.size() * kernel; ++row) {
    for (Index channel = 0; channel < width; ++channel)
      args.dweight[(channel * kernel) + (row % kernel)] += sums[(row * width) + channel];
  }
}

void filter_channels_backward(Team& team, const ConvolutionBackward& args) {
  const ConvolutionShape& shape = args.shape;
  if (args.dweight != nullptr) add_tap_gradients(team, args);
  if (!args.dx) return;
  const Tensor taps = taps_of(team, shape, args.weight.values.f32());
  for_each_frame(team, shape.input, shape.groups, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    float* const dx = args.dx.f32() + (frame.row * shape.groups);
    filter({shape, shape.output, frame.utterance, frame.time + shape.time.pad_before, -1}, taps.data(),
           args.dy.f32(), shape.groups, dx, dx);
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(filter_channels);
void cpu::depthwise_forward(Team& team, const ConvolutionForward& args) {
  HWY_DYNAMIC_DISPATCH(filter_channels)(team, args);
}

HWY_EXPORT(filter_channels_backward);
void cpu::depthwise_backward(Team& team, const ConvolutionBackward& args) {
  HWY_DYNAMIC_DISPATCH(filter_channels_backward)(team, args);
}

}  // namespace asr::kernels
#endif

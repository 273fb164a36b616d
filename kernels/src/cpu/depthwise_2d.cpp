// Depthwise convolution over time and bands, with any strides. SIMD vectors run along the channels.

#include <vector>

#include "cpu/grouped.h"
#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/depthwise_2d.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

using cpu::Frame;
using cpu::Team;

// One term of a position's sum: the offsets of a tap in [taps, channels], and of the activations that it
// multiplies.
struct Term {
  Index tap;
  Index position;
};

Index count_taps(const ConvolutionShape& shape) { return shape.time.kernel * shape.band.kernel; }

// The weights, transposed to [taps, channels].
Tensor transposed_taps(const Team& team, const ConvolutionShape& shape, const float* weight) {
  const Index count = count_taps(shape);
  Tensor taps = team.scratch({count, shape.groups});
  transpose_words({weight, count}, shape.groups, count, {taps.data(), shape.groups});
  return taps;
}

// Lists the unpadded input positions that an output position reads.
void list_inputs(const ConvolutionShape& shape, const Frame& output, Index band, std::vector<Term>& terms) {
  terms.clear();
  const Index top = (output.time * shape.time.stride) - shape.time.pad_before;
  const Index left = (band * shape.band.stride) - shape.band.pad_before;
  const Index bottom = std::min<Index>(top + shape.time.kernel, shape.input.lengths[output.utterance]);
  const Index right = std::min(left + shape.band.kernel, shape.input_bands);
  for (Index time = std::max<Index>(top, 0); time < bottom; ++time) {
    const Index row = (output.utterance * shape.input.time) + time;
    for (Index at = std::max<Index>(left, 0); at < right; ++at) {
      terms.push_back({(((time - top) * shape.band.kernel) + at - left) * shape.groups,
                       ((row * shape.input_bands) + at) * shape.groups});
    }
  }
}

// Lists the unpadded output positions that read an input position.
void list_outputs(const ConvolutionShape& shape, const Frame& input, Index band, std::vector<Term>& terms) {
  terms.clear();
  const Index down = input.time + shape.time.pad_before;
  const Index across = band + shape.band.pad_before;
  for (Index i = down % shape.time.stride; i < shape.time.kernel && i <= down; i += shape.time.stride) {
    const Index time = (down - i) / shape.time.stride;
    if (time >= shape.output.lengths[input.utterance]) continue;
    const Index row = (input.utterance * shape.output.time) + time;
    for (Index j = across % shape.band.stride; j < shape.band.kernel && j <= across; j += shape.band.stride) {
      const Index at = (across - j) / shape.band.stride;
      if (at >= shape.output_bands) continue;
      terms.push_back(
          {((i * shape.band.kernel) + j) * shape.groups, ((row * shape.output_bands) + at) * shape.groups});
    }
  }
}

// y = base + the sum of the terms. A null `base` means zeros.
HWY_INLINE void sum_terms(std::span<const Term> terms, const float* taps, const float* values, Index channels,
                          const float* base, float* y) {
  for_each_vector(channels, [=](auto at) HWY_ATTR {
    Real sum = base != nullptr ? at.load(base) : 0.0F;
    for (const Term& term : terms)
      sum = mul_add(at.load(taps + term.tap), at.load(values + term.position), sum);
    at.store(y, sum);
  });
}

void filter_planes(Team& team, const ConvolutionForward& args) {
  const ConvolutionShape& shape = args.shape;
  const Index width = shape.output_bands * shape.groups;
  const Tensor taps = transposed_taps(team, shape, args.weight.values.f32());
  for_each_frame(team, shape.output, width, args.y.f32(), [&](Team&, const Frame& frame) HWY_ATTR {
    std::vector<Term> terms;
    for (Index band = 0; band < shape.output_bands; ++band) {
      list_inputs(shape, frame, band, terms);
      sum_terms(terms, taps.data(), args.x.f32(), shape.groups, args.bias,
                args.y.f32() + (frame.row * width) + (band * shape.groups));
    }
  });
}

void add_plane_tap_gradients(Team& team, const ConvolutionBackward& args) {
  const ConvolutionShape& shape = args.shape;
  const Index channels = shape.groups;
  const Index width = shape.output_bands * channels;
  const Index count = count_taps(shape);
  const Tensor partial = team.zeros({team.size(), count, channels});
  float* const sums = partial.data();
  for_each_frame(team, shape.output, width, nullptr, [&](Team& member, const Frame& frame) HWY_ATTR {
    float* const own = sums + (member.rank() * count * channels);
    std::vector<Term> terms;
    for (Index band = 0; band < shape.output_bands; ++band) {
      list_inputs(shape, frame, band, terms);
      const float* const dy = args.dy.f32() + (frame.row * width) + (band * channels);
      for (const Term& term : terms) {
        for_each_vector(channels,
                        [=, x = args.x.f32() + term.position, sum = own + term.tap](auto at)
                            HWY_ATTR { at.store(sum, mul_add(at.load(dy), at.load(x), at.load(sum))); });
      }
    }
  });
  for (Index row = 0; row < team.size() * count; ++row) {
    for (Index channel = 0; channel < channels; ++channel)
      args.dweight[(channel * count) + (row % count)] += sums[(row * channels) + channel];
  }
}

void filter_planes_backward(Team& team, const ConvolutionBackward& args) {
  const ConvolutionShape& shape = args.shape;
  if (args.dweight != nullptr) add_plane_tap_gradients(team, args);
  if (!args.dx) return;
  const Index width = shape.input_bands * shape.groups;
  const Tensor taps = transposed_taps(team, shape, args.weight.values.f32());
  for_each_frame(team, shape.input, width, nullptr, [&](Team&, const Frame& frame) HWY_ATTR {
    std::vector<Term> terms;
    for (Index band = 0; band < shape.input_bands; ++band) {
      list_outputs(shape, frame, band, terms);
      float* const dx = args.dx.f32() + (frame.row * width) + (band * shape.groups);
      sum_terms(terms, taps.data(), args.dy.f32(), shape.groups, dx, dx);
    }
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(filter_planes);
void cpu::depthwise_2d_forward(Team& team, const ConvolutionForward& args) {
  HWY_DYNAMIC_DISPATCH(filter_planes)(team, args);
}

HWY_EXPORT(filter_planes_backward);
void cpu::depthwise_2d_backward(Team& team, const ConvolutionBackward& args) {
  HWY_DYNAMIC_DISPATCH(filter_planes_backward)(team, args);
}

}  // namespace asr::kernels
#endif

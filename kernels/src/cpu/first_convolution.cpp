// A network's first convolution with its norm and activation, in one pass. Its output is the network's
// largest tensor, and each value takes only a few multiplications, so the separate passes are memory-bound.

#include <cmath>
#include <vector>

#include "asr/core/random.h"
#include "asr/kernels/fused.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/first_convolution.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "math/activations-inl.h"
#include "math/pointwise-inl.h"

using cpu::Team;

constexpr Index max_taps = FirstConvolution::max_taps;
using Patch = std::array<float, max_taps>;

// The inputs of one output position, followed by zeros.
Patch patch_at(const FirstConvolution& op, Index utterance, Index time, Index band) {
  const ConvolutionShape& shape = op.shape;
  Patch patch{};
  for (Index dt = 0; dt < shape.time.kernel; ++dt) {
    const Index frame = (time * shape.time.stride) - shape.time.pad_before + dt;
    if (frame < 0 || frame >= shape.input.lengths[utterance]) continue;
    const float* const row = op.x + (((utterance * shape.input.time) + frame) * shape.input_bands);
    for (Index db = 0; db < shape.band.kernel; ++db) {
      const Index place = (band * shape.band.stride) - shape.band.pad_before + db;
      if (place >= 0 && place < shape.input_bands) patch[(dt * shape.band.kernel) + db] = row[place];
    }
  }
  return patch;
}

// The mean and covariance of an utterance's patches, from which those of each output channel follow.
struct PatchMoments {
  PatchMoments(const FirstConvolution& op, Index utterance) {
    const Index length = op.shape.output.lengths[utterance];
    for (Index time = 0; time < length; ++time) {
      const Patch patch = patch_at(op, utterance, time, 0);
      for (Index i = 0; i < max_taps; ++i) {
        mean[i] += patch[i];
        for (Index j = 0; j < max_taps; ++j) covariance[i][j] += double{patch[i]} * patch[j];
      }
    }
    const auto count = static_cast<double>(std::max<Index>(length, 1));
    for (double& each : mean) each /= count;
    for (Index i = 0; i < max_taps; ++i) {
      for (Index j = 0; j < max_taps; ++j)
        covariance[i][j] = (covariance[i][j] / count) - (mean[i] * mean[j]);
    }
  }

  std::array<double, max_taps> mean{};
  std::array<std::array<double, max_taps>, max_taps> covariance{};
};

// Writes an utterance's filters as [taps + 1, channels], with the bias last and any norm folded in.
void fold_filters(const FirstConvolutionForward& args, Index utterance, Index taps, float* filters) {
  const Index channels = args.op.shape.output_channels;
  for (Index channel = 0; channel < channels; ++channel) {
    for (Index tap = 0; tap < taps; ++tap)
      filters[(tap * channels) + channel] = args.op.weight[(channel * taps) + tap];
    filters[(taps * channels) + channel] = args.op.bias != nullptr ? args.op.bias[channel] : 0;
  }
  if (args.scale == nullptr) return;
  const PatchMoments moments(args.op, utterance);
  for (Index channel = 0; channel < channels; ++channel) {
    const float* const weight = args.op.weight + (channel * taps);
    double mean = 0;
    double variance = 0;
    for (Index i = 0; i < taps; ++i) {
      mean += weight[i] * moments.mean[i];
      for (Index j = 0; j < taps; ++j) variance += moments.covariance[i][j] * weight[i] * weight[j];
    }
    const double factor = args.scale[channel] / std::sqrt(std::max(variance, 0.0) + args.epsilon);
    for (Index tap = 0; tap < taps; ++tap)
      filters[(tap * channels) + channel] = static_cast<float>(factor * weight[tap]);
    filters[(taps * channels) + channel] = static_cast<float>(args.shift[channel] - (factor * mean));
  }
}

void convolve_first(Team& team, const FirstConvolutionForward& args) {
  const FirstConvolution& op = args.op;
  const Index taps = op.shape.time.kernel * op.shape.band.kernel;
  const Index channels = op.shape.output_channels;
  const Index width = op.shape.output_bands * channels;
  const Tensor all_filters = team.scratch({op.shape.output.batch, taps + 1, channels});
  const auto filters_of = [&, first = all_filters.data()](Index utterance) {
    return first + (utterance * (taps + 1) * channels);
  };
  team.share(op.shape.output.batch,
             [&](Team&, Index utterance) { fold_filters(args, utterance, taps, filters_of(utterance)); });
  const auto with = [&](auto function) HWY_ATTR {
    for_each_frame(team, op.shape.output, width, args.y.f32(), [&](Team&, const cpu::Frame& frame) HWY_ATTR {
      const float* const filters = filters_of(frame.utterance);
      for (Index band = 0; band < op.shape.output_bands; ++band) {
        const Patch patch = patch_at(op, frame.utterance, frame.time, band);
        float* const y = args.y.f32() + (frame.row * width) + (band * channels);
        for_each_vector(channels, [=](auto at) HWY_ATTR {
          Real sum = at.load(filters + (taps * channels));
#pragma GCC unroll 12
          for (Index tap = 0; tap < max_taps; ++tap) {
            if (tap < taps) sum = mul_add(patch[tap], at.load(filters + (tap * channels)), sum);
          }
          at.store(y, sum);
        });
        // A loop of its own halves the chain of dependent instructions, so that more of them overlap.
        for_each_vector(channels, [=](auto at) HWY_ATTR { at.store(y, function.value(at.load(y))); });
      }
    });
  };
  with_functor(op.function, with, op.ceiling);
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(FirstConvolutionForward, convolve_first)

}  // namespace asr::kernels
#endif

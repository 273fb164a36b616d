#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/layers/linear.h"
#include "asr/selftest/catalog.h"

namespace asr::selftest {
namespace {

// Counts output positions by trying each start, so as not to share the layer's formula.
Index positions(const Window& window, Index length) {
  Index count = 0;
  while (length > 0 &&
         (count * window.stride) + window.kernel <= window.pad_before + length + window.pad_after) {
    ++count;
  }
  return count;
}

// The reference for one output value: the weighted sum over its window. `x` is one utterance, [length, bands,
// channels].
double window_sum(const ConvolutionSize& size, const double* x, Index length, const Doubles& weight,
                  Index time, Index band, Index output) {
  const ConvolutionOptions& options = size.options;
  const Index group_channels = size.channels / options.groups;
  const Index first_channel = output / (size.outputs / options.groups) * group_channels;
  double sum = 0;
  for (Index i = 0; i < options.time.kernel; ++i) {
    for (Index j = 0; j < options.band.kernel; ++j) {
      const Index t = (time * options.time.stride) + i - options.time.pad_before;
      const Index f = (band * options.band.stride) + j - options.band.pad_before;
      if (t < 0 || t >= length || f < 0 || f >= size.bands) continue;
      const double* input = x + (((t * size.bands) + f) * size.channels) + first_channel;
      const Index tap = (((output * options.time.kernel) + i) * options.band.kernel) + j;
      sum += std::transform_reduce(input, input + group_channels, &weight[tap * group_channels], 0.0);
    }
  }
  return sum;
}

Doubles convolve(const ConvolutionSize& size, const std::vector<Doubles>& in) {
  const Index input_time = std::ranges::max(size.lengths);
  const Index time = positions(size.options.time, input_time);
  const Index bands = positions(size.options.band, size.bands);
  Doubles y(size.lengths.size() * time * bands * size.outputs);
  for (Index b = 0; b < std::ssize(size.lengths); ++b) {
    const double* x = in[0].data() + (b * input_time * size.bands * size.channels);
    for (Index at = 0, end = positions(size.options.time, size.lengths[b]) * bands; at < end; ++at) {
      for (Index k = 0; k < size.outputs; ++k) {
        y[(((b * time * bands) + at) * size.outputs) + k] =
            in[2][k] + window_sum(size, x, size.lengths[b], in[1], at / bands, at % bands, k);
      }
    }
  }
  return y;
}

}  // namespace

Case convolution(const ConvolutionSize& size) {
  const ConvolutionOptions& options = size.options;
  const Shape weight{size.outputs, options.time.kernel, options.band.kernel, size.channels / options.groups};
  const float spread = std::sqrt(static_cast<float>(size.outputs) / static_cast<float>(weight.elements()));
  Index places = 0;
  for (const Index length : size.lengths)
    places += positions(options.time, length) * positions(options.band, size.bands);
  return {
      .inputs = {random_sequence("x", size.lengths, size.bands * size.channels),
                 random_input("weight", weight, spread), random_input("bias", {size.outputs})},
      .run =
          [=](Context& ctx, const std::vector<Tensor>& in) {
            return std::vector{
                asr::convolution(ctx, {in[0], Lengths(ctx, size.lengths)}, in[1], in[2], options).values};
          },
      .reference = [=](const std::vector<Doubles>& in) { return std::vector<Doubles>{convolve(size, in)}; },
      .flops = 6 * static_cast<double>(places * weight.elements())};
}

Case linear(const Frames& lengths, Index inputs, Index outputs) {
  Case result = convolution({.lengths = lengths, .channels = inputs, .outputs = outputs});
  result.inputs[1].shape = {outputs, inputs};
  result.run = [=](Context& ctx, const std::vector<Tensor>& in) {
    return std::vector{asr::linear(ctx, {in[0], Lengths(ctx, lengths)}, in[1], in[2]).values};
  };
  return result;
}

}  // namespace asr::selftest

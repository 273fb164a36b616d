// Test cases for group norm and weight norm, whose statistics span more than one frame.

#include <algorithm>
#include <cmath>

#include "asr/layers/normalization.h"
#include "asr/selftest/catalog.h"

namespace asr::selftest {

Case group_norm(const Frames& lengths, Index width, Index groups) {
  Input x = random_sequence("x", lengths, width);
  for (float& value : x.values) value += 10;  // an offset that exposes a one-pass variance's cancellation
  const Index time = x.shape[1];
  const Index size = width / groups;
  const auto reference = [=](const std::vector<Doubles>& in) {
    Doubles y(in[0].size());
    for (Index task = 0; task < std::ssize(lengths) * groups; ++task) {
      const Index count = lengths[task / groups] * size;
      const auto at = [&](Index i) {
        return (((task / groups * time) + (i / size)) * width) + (task % groups * size) + (i % size);
      };
      double mean = 0;
      double variance = 0;
      for (Index i = 0; i < count; ++i) mean += in[0][at(i)] / static_cast<double>(count);
      for (Index i = 0; i < count; ++i)
        variance += std::pow(in[0][at(i)] - mean, 2) / static_cast<double>(count);
      for (Index i = 0; i < count; ++i)
        y[at(i)] = ((in[0][at(i)] - mean) / std::sqrt(variance + 1e-5) * in[1][at(i) % width]) +
                   in[2][at(i) % width];
    }
    return std::vector<Doubles>{y};
  };
  return {.inputs = {x, random_input("scale", {width}), random_input("shift", {width})},
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                return std::vector{
                    asr::group_norm(ctx, {in[0], Lengths(ctx, lengths)}, in[1], in[2], groups).values};
              },
          .reference = reference,
          .bytes = 4.0 * 9 * static_cast<double>(x.shape.elements())};
}

Case weight_norm(const Shape& shape) {
  const auto tap_of = [=](std::size_t i) { return static_cast<Index>(i) / (shape[2] * shape[3]) % shape[1]; };
  return {
      .inputs = {random_input("direction", shape), random_input("gain", {shape[1]})},
      .run = [](Context& ctx,
                const std::vector<Tensor>& in) { return std::vector{asr::weight_norm(ctx, in[0], in[1])}; },
      .reference =
          [=](const std::vector<Doubles>& in) {
            Doubles squares(shape[1]);
            Doubles weight = in[0];
            for (std::size_t i = 0; i < weight.size(); ++i) squares[tap_of(i)] += weight[i] * weight[i];
            for (std::size_t i = 0; i < weight.size(); ++i)
              weight[i] *= in[1][tap_of(i)] / std::sqrt(squares[tap_of(i)]);
            return std::vector<Doubles>{weight};
          },
      .bytes = 4.0 * 9 * static_cast<double>(shape.elements())};
}

}  // namespace asr::selftest

#include "asr/layers/gather.h"

#include <algorithm>

#include "asr/selftest/catalog.h"

namespace asr::selftest {

Case embed(const Frames& lengths, Index width) {
  constexpr Index rows = 7;
  std::vector<Labels> tokens;
  for (const std::int32_t length : lengths) tokens.push_back(random_labels(1, length, rows)[0]);
  const Index time = std::ranges::max(lengths);
  return {.inputs = {random_input("table", {rows, width})},
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                return std::vector{asr::embed(ctx, in[0], tokens).values};
              },
          .reference =
              [=](const std::vector<Doubles>& in) {
                Doubles y(lengths.size() * time * width);
                for (Index b = 0; b < std::ssize(lengths); ++b) {
                  for (Index t = 0; t < lengths[b]; ++t)
                    std::copy_n(&in[0][tokens[b][t] * width], width, &y[((b * time) + t) * width]);
                }
                return std::vector<Doubles>{y};
              },
          .bytes = 4.0 * 2 * static_cast<double>(std::ssize(lengths) * time * width)};
}

Case stack_frames(const Frames& lengths, Index width) {
  constexpr Index count = 2;
  const Index time = std::ranges::max(lengths);
  const Index padded = time + (time % count);
  return {.inputs = {random_sequence("x", lengths, width)},
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                return std::vector{asr::stack_frames(ctx, {in[0], Lengths(ctx, lengths)}, count).values};
              },
          .reference =
              [=](const std::vector<Doubles>& in) {
                Doubles y(lengths.size() * padded * width);
                for (Index b = 0; b < std::ssize(lengths); ++b)
                  std::copy_n(&in[0][b * time * width], lengths[b] * width, &y[b * padded * width]);
                return std::vector<Doubles>{y};
              },
          .bytes = 4.0 * 5 * static_cast<double>(std::ssize(lengths) * time * width)};
}

}  // namespace asr::selftest

#include "asr/layers/attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cases/catalog.h"
#include "cases/dropout.h"

namespace asr::cases {
namespace {

Doubles attend(const AttentionSize& size, const std::vector<Doubles>& in) {
  const Index time = std::ranges::max(size.lengths);
  Doubles y(in[0].size());
  for (Index task = 0; task < std::ssize(size.lengths) * size.heads; ++task) {
    const Index b = task / size.heads;
    const Index head = task % size.heads;
    const auto at = [&](Index t) { return ((((b * time) + t) * size.heads) + head) * size.head_size; };
    for (Index query = 0; query < size.lengths[b]; ++query) {
      const double* q = &in[0][at(query)];
      Doubles weights(size.lengths[b]);
      for (Index key = 0; key < size.lengths[b]; ++key)
        weights[key] =
            std::inner_product(q, q + size.head_size, &in[1][at(key)], 0.0) / std::sqrt(size.head_size);
      const double largest = std::ranges::max(weights);
      for (double& weight : weights) weight = std::exp(weight - largest);
      const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
      for (Index key = 0; key < size.lengths[b]; ++key) {
        const double weight =
            weights[key] / sum * (size.dropout ? dropout_factor(b, query, (key * size.heads) + head) : 1);
        for (Index i = 0; i < size.head_size; ++i) y[at(query) + i] += weight * in[2][at(key) + i];
      }
    }
  }
  return y;
}

}  // namespace

Case attention(const AttentionSize& size) {
  const Index width = size.heads * size.head_size;
  double pairs = 0;
  for (const double length : size.lengths) pairs += length * length;
  Input keys = random_sequence("keys", size.lengths, width, 2);
  for (float& value : keys.values) value += size.key_offset;
  return {.inputs = {random_sequence("queries", size.lengths, width, size.spread), keys,
                     random_sequence("values", size.lengths, width)},
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                ctx.random() = {.seed = 7, .step = 3};
                const Lengths lengths(ctx, size.lengths);
                return std::vector{asr::attention(ctx, {in[0], lengths}, {in[1], lengths}, {in[2], lengths},
                                                  size.heads, size.dropout ? dropout_rate : 0, "layer")
                                       .values};
              },
          .reference = [=](const std::vector<Doubles>& in) { return std::vector<Doubles>{attend(size, in)}; },
          .flops = 12 * pairs * static_cast<double>(width),
          .always_f32 = true};
}

}  // namespace asr::cases

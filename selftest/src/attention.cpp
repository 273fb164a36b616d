#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/layers/general_attention.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/dropout.h"

namespace asr::selftest {
namespace {

const Frames& key_lengths_of(const AttentionSize& size) {
  return size.key_lengths.empty() ? size.lengths : size.key_lengths;
}

// The attention weights of one query, over the keys that it attends to. `task` is utterance * heads + head.
Doubles attention_weights(const AttentionSize& size, const std::vector<Doubles>& in, Index task, Index query,
                          const double* q, const double* first_key) {
  const Index position = query + size.query_offset;
  const Index keys = key_lengths_of(size)[task / size.heads];
  // Uses long double, since in double a score in the thousands would round away the finite-difference step.
  std::vector<long double> scores(size.causal ? std::min(keys, position + 1) : keys);
  for (Index key = 0; key < std::ssize(scores); ++key) {
    const double* k = first_key + (key * size.heads * size.head_size);
    if (size.relative) {
      const Index head = task % size.heads * size.head_size;
      const double* p =
          &in[3][((std::ranges::max(size.lengths) - 1 + key - query) * size.heads * size.head_size) + head];
      for (Index i = 0; i < size.head_size; ++i)
        scores[key] += ((q[i] + in[4][head + i]) * k[i]) + ((q[i] + in[5][head + i]) * p[i]);
    } else {
      for (Index i = 0; i < size.head_size; ++i) scores[key] += static_cast<long double>(q[i]) * k[i];
    }
    scores[key] *= size.scale ? *size.scale : 1 / std::sqrt(size.head_size);
  }
  const long double largest = scores.empty() ? 0 : std::ranges::max(scores);
  Doubles weights(scores.size());
  std::ranges::transform(scores, weights.begin(),
                         [&](long double score) { return std::exp(static_cast<double>(score - largest)); });
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= sum;
  return weights;
}

Doubles attend(const AttentionSize& size, const std::vector<Doubles>& in) {
  Doubles y(in[0].size());
  for (Index task = 0; task < std::ssize(size.lengths) * size.heads; ++task) {
    const Index b = task / size.heads;
    const Index head = task % size.heads;
    const auto at = [&](const Frames& lengths, Index t) {
      return ((((b * std::ranges::max(lengths)) + t) * size.heads) + head) * size.head_size;
    };
    for (Index query = 0; query < size.lengths[b]; ++query) {
      const Index own = at(size.lengths, query);
      const Doubles weights =
          attention_weights(size, in, task, query, &in[0][own], &in[1][at(key_lengths_of(size), 0)]);
      for (Index key = 0; key < std::ssize(weights); ++key) {
        const double weight =
            weights[key] * (size.dropout ? attention_dropout_factor(b, head, query, key) : 1);
        const double* value = &in[2][at(key_lengths_of(size), key)];
        for (Index i = 0; i < size.head_size; ++i) y[own + i] += weight * value[i];
      }
    }
  }
  return y;
}

}  // namespace

Case attention(const AttentionSize& size) {
  const Index width = size.heads * size.head_size;
  const Frames& key_lengths = key_lengths_of(size);
  const double pairs = std::inner_product(size.lengths.begin(), size.lengths.end(), key_lengths.begin(), 0.0);
  std::vector inputs{random_sequence("queries", size.lengths, width, size.spread),
                     random_sequence("keys", key_lengths, width, 2),
                     random_sequence("values", key_lengths, width)};
  for (float& value : inputs[1].values) value += size.key_offset;
  // Rounding the operands to bf16 would change large scores by several nats, so those get operands that it
  // keeps.
  if (size.spread > 10) {
    for (float& value : inputs[0].values) value = std::round(value * 2) / 2;
    for (float& value : inputs[1].values) value = std::round(value * 32) / 32;
  }
  if (size.relative) {
    inputs.push_back(random_input("table", {1, (2 * Index{std::ranges::max(size.lengths)}) - 1, width}));
    inputs.push_back(random_input("content bias", {size.heads, size.head_size}));
    inputs.push_back(random_input("position bias", {size.heads, size.head_size}));
  }
  const auto run = [=](Context& ctx, const std::vector<Tensor>& in) {
    ctx.random() = {.seed = 7, .step = 3};
    const Lengths keys(ctx, key_lengths);
    const GeneralAttention options{
        size.heads,
        size.scale,
        size.causal,
        size.query_offset,
        size.relative ? RelativePositions{in[3], in[4], in[5]} : RelativePositions(),
        size.dropout ? dropout_rate : 0,
        "layer"};
    return std::vector{
        general_attention(ctx, {in[0], Lengths(ctx, size.lengths)}, {in[1], keys}, {in[2], keys}, options)
            .values};
  };
  return {.inputs = inputs,
          .run = run,
          .reference = [=](const std::vector<Doubles>& in) { return std::vector<Doubles>{attend(size, in)}; },
          .flops = (size.relative ? 18 : 12) * pairs * static_cast<double>(width),
          .f32_on_cpu = size.relative};
}

}  // namespace asr::selftest

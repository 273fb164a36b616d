// The cases of an attention decoder's kernels.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "asr/kernels/next_token.h"
#include "asr/layers/kv_cache.h"
#include "asr/losses/cross_entropy.h"
#include "asr/selftest/catalog.h"

namespace asr::selftest {
namespace {

Input constant_input(Input input) {
  input.differentiable = false;
  return input;
}

Doubles projected_row(const double* x, const Doubles& weight, const Doubles& bias) {
  Doubles y = bias;
  for (std::size_t i = 0; i < y.size(); ++i)
    y[i] = std::inner_product(x, x + y.size(), &weight[i * y.size()], y[i]);
  return y;
}

Doubles scores_of_head(const Doubles& query, const std::vector<Doubles>& keys, Index head, Index size) {
  Doubles scores;
  for (const Doubles& key : keys) {
    const double* own = &query[head * size];
    scores.push_back(std::inner_product(own, own + size, &key[head * size], 0.0) / std::sqrt(size));
  }
  return scores;
}

void append_attended(const Doubles& query, const std::vector<Doubles>& keys,
                     const std::vector<Doubles>& values, Index size, Doubles& y) {
  for (Index column = 0; column < std::ssize(query); column += size) {
    Doubles weights = scores_of_head(query, keys, column / size, size);
    for (double& weight : weights) weight = std::exp(weight);
    const double total = std::reduce(weights.begin(), weights.end());
    for (Index i = column; i < column + size; ++i) {
      y.push_back(0);
      for (std::size_t key = 0; key < keys.size(); ++key) y.back() += weights[key] / total * values[key][i];
    }
  }
}

// Appends the weight and the bias of the queries, the keys and the values.
std::vector<Input> with_projections(std::vector<Input> inputs, Index width) {
  for (const std::string name : {"query", "key", "value"}) {
    inputs.push_back(
        random_input(name + " weight", {width, width}, 2 / std::sqrt(static_cast<float>(width))));
    inputs.push_back(random_input(name + " bias", {width}));
  }
  for (Input& input : inputs) input.differentiable = false;
  return inputs;
}

Tensor in_f32(Context& ctx, const Sequence& x) { return fused_pointwise(ctx, "case", x, {}).values; }

double log_sum_exp(const double* logits, Index classes) {
  return std::log(
      std::accumulate(logits, logits + classes, 0.0, [](double sum, double x) { return sum + std::exp(x); }));
}

}  // namespace

// At each position, row r continues the history of row r + 1.
Case cached_self_attention(Index rows, Index positions, Index heads, Index head_size) {
  const Index width = heads * head_size;
  const auto row_at = [=](Index row, Index now, Index position) { return (row + now - position) % rows; };
  const auto run = [=](Context& ctx, const std::vector<Tensor>& in) {
    const KvCache cache(ctx, rows, positions, width, heads);
    const Lengths count(ctx, {static_cast<std::int32_t>(rows)});
    // On a GPU, weights that lie side by side are multiplied at once.
    const Tensor joined = Tensor::empty(ctx, {3 * width, width});
    const auto weight = [&](Index i) { return joined.slice(i * width, (i + 1) * width); };
    for (Index i = 0; i < 3; ++i) weight(i).copy_from(ctx, in[1 + (2 * i)]);
    std::vector<Tensor> outputs;
    for (Index now = 0; now < positions; ++now) {
      Labels slots(rows * positions);
      for (Index i = 0; i < std::ssize(slots); ++i)
        slots[i] = static_cast<std::int32_t>(row_at(i / positions, now, std::min(i % positions, now)));
      outputs.push_back(
          in_f32(ctx, cache.self_attend(ctx, {in[0].slice(now, now + 1), count},
                                        {{weight(0), weight(1), weight(2)}, {in[2], in[4], in[6]}},
                                        Tensor::from_host(ctx, {rows, positions}, slots), now)));
    }
    return outputs;
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    std::vector<Doubles> outputs(positions);
    for (Index now = 0; now < positions; ++now) {
      for (Index row = 0; row < rows; ++row) {
        const auto project = [&](Index part, Index position) {
          return projected_row(&in[0][((position * rows) + row_at(row, now, position)) * width],
                               in[1 + (2 * part)], in[2 + (2 * part)]);
        };
        std::vector<Doubles> keys;
        std::vector<Doubles> values;
        for (Index position = 0; position <= now; ++position) {
          keys.push_back(project(1, position));
          values.push_back(project(2, position));
        }
        append_attended(project(0, now), keys, values, head_size, outputs[now]);
      }
    }
    return outputs;
  };
  return {with_projections({random_input("x", {positions, rows, width})}, width), run, reference,
          6.0 * static_cast<double>(positions * rows * width * width)};
}

// Each utterance has two rows. The second output is the last head's scores for the frames of the shortest.
Case cached_cross_attention(const Frames& lengths, Index heads, Index head_size) {
  const Index width = heads * head_size;
  const Index time = std::ranges::max(lengths);
  const Index scored = std::ranges::min(lengths);
  const Index rows = 2 * std::ssize(lengths);
  Frames slots(rows);
  for (Index row = 0; row < rows; ++row) slots[row] = static_cast<std::int32_t>((rows - 1 - row) / 2);
  const auto run = [=](Context& ctx, const std::vector<Tensor>& in) {
    const Sequence frames{in[1], Lengths(ctx, lengths)};
    const KvCache cache(linear_branch(ctx, frames, in[4], {}), linear_branch(ctx, frames, in[6], in[7]),
                        heads);
    const Branch queries =
        linear_branch(ctx, {in[0], Lengths(ctx, {static_cast<std::int32_t>(rows)})}, in[2], in[3]);
    const Tensor kept = Tensor::empty(ctx, {rows, width});
    const Tensor y = in_f32(ctx, cache.cross_attend(ctx, queries, Lengths(ctx, slots), kept));
    const Tensor scores = Tensor::empty(ctx, {rows, scored});
    cache.score(ctx, kept, Lengths(ctx, slots), heads - 1, scores);
    return std::vector{y, scores};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    std::vector<Doubles> outputs(2);
    for (Index row = 0; row < rows; ++row) {
      std::vector<Doubles> keys;
      std::vector<Doubles> values;
      for (Index frame = 0; frame < lengths[slots[row]]; ++frame) {
        const double* x = &in[1][((slots[row] * time) + frame) * width];
        keys.push_back(projected_row(x, in[4], Doubles(width)));
        values.push_back(projected_row(x, in[6], in[7]));
      }
      const Doubles query = projected_row(&in[0][row * width], in[2], in[3]);
      append_attended(query, keys, values, head_size, outputs[0]);
      const Doubles scores = scores_of_head(query, keys, heads - 1, head_size);
      outputs[1].insert(outputs[1].end(), scores.begin(), scores.begin() + scored);
    }
    return outputs;
  };
  return {with_projections({random_input("x", {1, rows, width}), random_sequence("frames", lengths, width)},
                           width),
          run, reference, 4.0 * static_cast<double>(std::ssize(lengths) * time * width * width)};
}

// Every third class is forbidden. The outputs are the tokens and their log-probabilities.
Case choose_tokens(Index rows, Index classes, float temperature) {
  constexpr std::uint64_t key = 77;
  Input mask{"mask", {classes}, std::vector<float>(classes), false};
  for (Index i = 1; i < classes; i += 3) mask.values[i] = kernels::ChooseTokens::forbidden;
  const auto run = [=](Context& ctx, const std::vector<Tensor>& in) {
    const Tensor tokens = Tensor::empty(ctx, {rows}, DType::i32);
    const Tensor log_probabilities = Tensor::empty(ctx, {rows});
    launch(ctx, kernels::ChooseTokens{rows, classes, in[0].data(), in[1].data(), temperature, key,
                                      tokens.data<std::int32_t>(), log_probabilities.data()});
    const Labels chosen = tokens.to_host<std::int32_t>(ctx);
    return std::vector{Tensor::from_host(ctx, {rows}, std::vector<float>(chosen.begin(), chosen.end())),
                       log_probabilities};
  };
  const auto reference = [=](const std::vector<Doubles>& in) {
    std::vector<Doubles> outputs(2);
    for (Index row = 0; row < rows; ++row) {
      Doubles masked(classes);
      Doubles noisy(classes);
      for (Index i = 0; i < classes; ++i) {
        masked[i] = in[0][(row * classes) + i] + in[1][i];
        noisy[i] =
            masked[i] - (temperature * std::log(-std::log(double{kernels::ChooseTokens::uniform(key, i)})));
      }
      const Index best = std::ranges::max_element(noisy) - noisy.begin();
      outputs[0].push_back(static_cast<double>(best));
      outputs[1].push_back(masked[best] - log_sum_exp(masked.data(), classes));
    }
    return outputs;
  };
  return {.inputs = {constant_input(random_input("logits", {rows, classes}, 6)), mask},
          .run = run,
          .reference = reference,
          .bytes = 4.0 * static_cast<double>(rows * classes)};
}

// The second frame has no label.
Case cross_entropy(const Frames& lengths, Index classes) {
  const Index time = std::ranges::max(lengths);
  std::vector<Labels> labels;
  for (const std::int32_t length : lengths) {
    labels.push_back(random_labels(1, length, classes + 1)[0]);
    if (length > 1) labels.back()[1] = -1;
  }
  const auto reference = [=](const std::vector<Doubles>& in) {
    Doubles losses(labels.size());
    for (Index row = 0; row < std::ssize(labels); ++row) {
      for (Index frame = 0; frame < lengths[row]; ++frame) {
        const double* logits = &in[0][((row * time) + frame) * classes];
        if (labels[row][frame] >= 0) losses[row] += log_sum_exp(logits, classes) - logits[labels[row][frame]];
      }
    }
    return std::vector<Doubles>{losses};
  };
  return {.inputs = {random_sequence("logits", lengths, classes, 4)},
          .run =
              [=](Context& ctx, const std::vector<Tensor>& in) {
                return std::vector{cross_entropy_loss(ctx, {in[0], Lengths(ctx, lengths)}, labels)};
              },
          .reference = reference,
          .bytes = 4.0 * 4 * static_cast<double>(std::ssize(lengths) * time * classes)};
}

}  // namespace asr::selftest

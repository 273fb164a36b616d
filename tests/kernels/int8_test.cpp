// Tests the int8 kernels against double-precision references, on every instruction set.

#include <numbers>
#include <numeric>

#include "asr/kernels/int8_attention.h"
#include "asr/kernels/widen.h"
#include "asr/selftest/case.h"
#include "cpu/int8/gemm.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

using kernels::Activation;
using Values = std::vector<float>;
using Exact = std::vector<double>;

Values uniform_values(const std::string& name, Index count) {
  return selftest::random_input(name, {count}).values;
}

double relative_error(const Values& found, const Exact& expected) {
  REQUIRE(found.size() == expected.size());
  double errors = 0;
  for (std::size_t i = 0; i < found.size(); ++i) errors += std::pow(found[i] - expected[i], 2);
  return std::sqrt(errors / std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0));
}

struct Int8Problem {
  Index rows;
  Index inputs;
  Index outputs;
  Values x = uniform_values("x", rows* inputs);
  Values weights = uniform_values("weights", outputs* inputs);
  Values bias = uniform_values("bias", outputs);

  struct How {
    int threads = 2;
    bool uses_library = false;
    kernels::FusedActivation activation;
  };

  Tensor quantized() const {
    Context ctx(Device::cpu(), strict());
    return kernels::quantized(Tensor::from_host(ctx, {outputs, inputs}, weights), 2);
  }

  Values multiply(Index first, Index count, const How& how) const {
    Context ctx(Device::cpu(), strict(Precision::f32, how.threads));
    const Tensor matrix = quantized();
    Values y(count * outputs);
    const kernels::cpu::Int8Product product{{matrix.raw(), {outputs, inputs}}, y.data(), bias.data()};
    kernels::cpu::with_team(ctx, [&](kernels::cpu::Team& team) {
      kernels::cpu::multiply(team, {.rows = count,
                                    .input = [&](Index row, float*) { return &x[(first + row) * inputs]; },
                                    .products = {&product, 1},
                                    .output_offset = [&](Index row) { return row * outputs; },
                                    .activation = how.activation,
                                    .uses_library = how.uses_library});
    });
    return y;
  }
  Values multiply() const { return multiply(0, rows, {}); }

  Exact exact() const {
    Exact y;
    for (Index row = 0; row < rows; ++row) {
      const float* own = &x[row * inputs];
      for (Index i = 0; i < outputs; ++i)
        y.push_back(std::inner_product(own, own + inputs, &weights[i * inputs], double{bias[i]}));
    }
    return y;
  }
};

// One output of the orthonormal Walsh-Hadamard transform, in Sylvester's order.
double hadamard_term(Index points, Index output, const std::function<int(Index)>& input) {
  double sum = 0;
  for (Index i = 0; i < points; ++i)
    sum += std::popcount(static_cast<unsigned>(i & output)) % 2 == 0 ? input(i) : -input(i);
  return sum / std::sqrt(static_cast<double>(points));
}

// One head's softmax(q k / 8) v, for one query.
Exact attend_exactly(const float* query, const float* keys, const float* values, Index length) {
  Exact weights(length);
  for (Index key = 0; key < length; ++key) {
    for (Index i = 0; i < 64; ++i) weights[key] += double{query[i]} * keys[(key * 64) + i] / 8;
  }
  const double largest = std::ranges::max(weights);
  for (double& weight : weights) weight = std::exp(weight - largest);
  const double total = std::reduce(weights.begin(), weights.end());
  Exact y(64);
  for (Index key = 0; key < length; ++key) {
    for (Index i = 0; i < 64; ++i) y[i] += weights[key] / total * values[(key * 64) + i];
  }
  return y;
}

// Queries, keys and values, each [slots, heads, time, 64]. The keys share an offset that dwarfs their spread,
// as trained ones do, and the padding is NaN.
struct Int8Heads {
  static constexpr Index heads = 2;

  explicit Int8Heads(std::vector<std::int32_t> own_lengths) : lengths(std::move(own_lengths)) {
    for (Index i = 0; i < std::ssize(keys); ++i) {
      queries[i] = (3 * queries[i]) + 1;
      keys[i] = (2 * keys[i]) + static_cast<float>(i % 64 * 10);
      if (i / 64 % time >= lengths[i / (heads * time * 64)]) queries[i] = keys[i] = values[i] = std::nanf("");
    }
  }

  kernels::Frames frames() const { return {std::ssize(lengths), time, lengths.data(), lengths.data()}; }
  Index start(Index slot, Index head) const { return ((slot * heads) + head) * time * 64; }
  void append_exact(const float* query, Index slot, Index head, Exact& to) const {
    const Exact y =
        attend_exactly(query, &keys[start(slot, head)], &values[start(slot, head)], lengths[slot]);
    to.insert(to.end(), y.begin(), y.end());
  }

  std::vector<std::int32_t> lengths;
  Index time = std::ranges::max(lengths);
  Values queries = uniform_values("queries", start(std::ssize(lengths), 0));
  Values keys = uniform_values("keys", std::ssize(queries));
  Values values = uniform_values("values", std::ssize(queries));
};

}  // namespace

TEST_CASE("An int8 product is within 1.5% of the exact one, with the same sums on any instruction set",
          "[int8]") {
  for (const Int8Problem& problem :
       {Int8Problem{1, 64, 256}, {7, 130, 129}, {13, 448, 65}, {5, 1000, 64}, {203, 256, 70}}) {
    CAPTURE(problem.rows, problem.inputs, problem.outputs);
    const Values fastest = problem.multiply();
    CHECK(relative_error(fastest, problem.exact()) < 0.015);
    // Only the last multiply-add may round differently.
    for_each_variant([&] { CHECK(largest_difference(problem.multiply(), fastest) < 1e-5); });
    if (kernels::cpu::library_has_exact_int8())
      CHECK((problem.multiply(0, problem.rows, {.uses_library = true}) == fastest));
  }
}

TEST_CASE("A row's int8 product has the same bits alone, in a batch, and on any threads", "[int8]") {
  const Int8Problem problem{300, 192, 100};
  const Values all = problem.multiply();
  CHECK((problem.multiply(0, 300, {.threads = 1}) == all));
  CHECK((problem.multiply(0, 300, {.threads = 3}) == all));
  CHECK((problem.multiply(299, 1, {}) == Values(all.end() - 100, all.end())));
}

// The rotation turns these rows into constants, so every byte is at an end of its range.
TEST_CASE("Int8 sums do not saturate", "[int8]") {
  Int8Problem problem{2, 4096, 64};
  for (Values* matrix : {&problem.x, &problem.weights}) {
    std::ranges::fill(*matrix, 0.0F);
    for (Index i = 0; i < std::ssize(*matrix); i += 256)
      std::fill_n(&(*matrix)[i], 16, i / 4096 % 2 == 0 ? 1.0F : -1.0F);
  }
  for_each_variant([&] { CHECK(relative_error(problem.multiply(), problem.exact()) < 1e-6); });
  if (kernels::cpu::library_has_exact_int8())
    CHECK((problem.multiply(0, 2, {.uses_library = true}) == problem.multiply()));
}

// Without the rotation, a step would be 0.4 here, and the error 20%.
TEST_CASE("An outlier channel does not drown the other channels of an int8 product", "[int8]") {
  Int8Problem problem{8, 512, 64};
  for (Index row = 0; row < problem.rows; ++row) problem.x[(row * 512) + 77] = 50;
  for (Index output = 0; output < problem.outputs; ++output) problem.weights[(output * 512) + 77] = 0;
  CHECK(relative_error(problem.multiply(), problem.exact()) < 0.07);
}

TEST_CASE("An int8 product passes on NaN and infinity, and multiplies zeros", "[int8]") {
  Int8Problem problem{4, 256, 64};
  problem.x[3] = std::nanf("");
  problem.x[256 + 200] = INFINITY;
  std::fill_n(&problem.x[512], 256, 0.0F);
  for_each_variant([&] {
    const Values y = problem.multiply();
    for (Index i = 0; i < std::ssize(y); ++i) REQUIRE(std::isfinite(y[i]) == (i >= 128));
    CHECK(Values(&y[128], &y[192]) == problem.bias);
  });
}

TEST_CASE("The GELU that is fused into an int8 product is within 3e-4 of the exact one", "[int8]") {
  Int8Problem problem{1, 64, 2000};
  std::ranges::fill(problem.x, 0.0F);
  Exact expected;
  for (Index i = 0; i < problem.outputs; ++i) {
    const double x = problem.bias[i] = static_cast<float>(i - 1000) / 100;
    expected.push_back(x * std::erfc(-x / std::numbers::sqrt2) / 2);
  }
  for_each_variant([&] {
    CHECK(largest_difference(problem.multiply(0, 1, {.activation = {Activation::gelu}}), expected) < 3e-4);
  });
}

TEST_CASE("An int8 matrix has the layout that the manual gives", "[int8]") {
  const Int8Problem problem{1, 440, 70};  // padded to blocks of 256, 128 and 64
  const Tensor matrix = problem.quantized();
  const Index words = 448 / 4;
  Exact read;
  for (Index output = 0; output < problem.outputs; ++output) {
    const auto* column =
        static_cast<const std::int32_t*>(matrix.raw()) + (output / 64 * (words + 2) * 64) + (output % 64);
    const auto value = [&](Index input) {
      const auto bytes =
          std::bit_cast<std::array<std::int8_t, 4>>(column[((input / 64 * 16) + (input % 16)) * 64]);
      return int{bytes[input % 64 / 16]};
    };
    int sum = 0;
    for (Index input = 0; input < 448; ++input) sum += value(input);
    REQUIRE(column[words * 64] == -128 * sum);
    const auto scale = std::bit_cast<float>(column[(words + 1) * 64]);
    for (const auto& [first, points] : {std::pair<Index, Index>{0, 16}, {256, 8}, {384, 4}}) {
      for (Index i = 0; i < std::min(16 * points, problem.inputs - first); ++i)
        read.push_back(scale * hadamard_term(points, i / 16,
                                             [&](Index k) { return value(first + (16 * k) + (i % 16)); }));
    }
  }
  CHECK(relative_error(problem.weights, read) < 0.01);
  const Tensor wide = kernels::widened(matrix);
  CHECK(relative_error({wide.data(), wide.data() + wide.elements()}, read) < 1e-6);
}

TEST_CASE("Int8 self-attention is within 3% of the exact one", "[int8]") {
  const Int8Heads inputs({150, 1, 0, 37, 128});
  Exact expected;
  for (Index slot = 0; slot < std::ssize(inputs.lengths); ++slot) {
    for (Index place = 0; place < inputs.lengths[slot] * Int8Heads::heads; ++place) {
      const Index head = place % Int8Heads::heads;
      inputs.append_exact(&inputs.queries[inputs.start(slot, head) + (place / Int8Heads::heads * 64)], slot,
                          head, expected);
    }
    expected.resize(inputs.start(slot + 1, 0));
  }
  for_each_variant([&] {
    Context ctx(Device::cpu(), strict());
    Values y(inputs.values.size(), std::nanf(""));
    launch_on_cpu(ctx, kernels::Int8Attention{inputs.frames(), Int8Heads::heads, inputs.queries.data(),
                                              inputs.keys.data(), inputs.values.data(), y.data()});
    CHECK(relative_error(y, expected) < 0.03);
  });
}

TEST_CASE("Cross-attention over an int8 cache is within 3% of the exact one", "[int8]") {
  constexpr Index heads = Int8Heads::heads;
  const Int8Heads inputs({700, 65, 3});
  const std::vector<std::int32_t> slots{1, 1, 0, 2, 0};
  const Values queries = selftest::random_input("asked", {std::ssize(slots) * heads * 64}, 3).values;
  Exact expected;
  for (Index i = 0; i < std::ssize(slots) * heads; ++i)
    inputs.append_exact(&queries[i * 64], slots[i / heads], i % heads, expected);
  for_each_variant([&] {
    Context ctx(Device::cpu(), strict());
    const Tensor storage =
        Tensor::empty(ctx, {3, heads, 4 * kernels::Int8HeadLayout{inputs.time}.words()}, DType::int8);
    const kernels::KvCacheView cache{inputs.time, heads, 64, storage, {}, 3};
    for (Index slot = 0; slot < 3; ++slot) {
      launch_on_cpu(ctx, kernels::QuantizeKvCache{cache, slot, inputs.lengths[slot],
                                                  &inputs.keys[inputs.start(slot, 0)],
                                                  &inputs.values[inputs.start(slot, 0)]});
    }
    Values y(queries.size());
    launch(ctx, kernels::CrossAttentionStep{.cache = cache,
                                            .frames = inputs.frames(),
                                            .rows = std::ssize(slots),
                                            .slots = slots.data(),
                                            .queries = {queries.data(), heads * 64},
                                            .y = y.data()});
    CHECK(relative_error(y, expected) < 0.03);

    // The scores that time a token are right up to a constant.
    Values scores(65);
    launch(ctx, kernels::HeadScores{cache, 1, 1, 65, slots.data(), 1, queries.data(), scores.data()});
    Exact exact(65);
    for (Index i = 0; i < Index{65} * 64; ++i)
      exact[i / 64] += double{queries[64 + (i % 64)]} * inputs.keys[inputs.start(1, 1) + i] / 8;
    const double mean = std::reduce(exact.begin(), exact.end()) / 65;
    for (double& score : exact) score -= mean;
    CHECK(relative_error(scores, exact) < 0.02);
  });
}

}  // namespace asr::test

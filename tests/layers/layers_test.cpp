#include <algorithm>
#include <limits>

#include "asr/core/tape.h"
#include "asr/kernels/back_end.h"
#include "asr/layers/attention.h"
#include "asr/layers/convolution.h"
#include "asr/layers/linear.h"
#include "asr/layers/lstm.h"
#include "asr/layers/normalization.h"
#include "asr/layers/pointwise.h"
#include "asr/selftest/case.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

using Floats = std::vector<float>;

Sequence batch_of(Context& ctx, const std::vector<Floats>& utterances, Index width) {
  return Sequence::from_host(ctx, utterances, width);
}

Floats mask_of(const RandomState& random, std::string_view layer, const std::vector<Index>& frames,
               Index row = 0) {
  constexpr Index width = 100;
  Context ctx(tested_device());
  const Tape tape(ctx);
  ctx.random() = random;
  std::vector<Floats> ones(frames.size());
  for (std::size_t i = 0; i < frames.size(); ++i) ones[i].assign(frames[i] * width, 1);
  Floats mask = dropout(ctx, batch_of(ctx, ones, width), 0.2F, layer).values.slice(row, row + 1).to_host(ctx);
  mask.resize(ones[row].size());
  return mask;
}

double share_both_dropped(const Floats& a, const Floats& b, std::size_t shift = 0) {
  double count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += a[i] == 0 && b[(i + shift) % b.size()] == 0 ? 1 : 0;
  return count / static_cast<double>(a.size());
}

}  // namespace

TEST_CASE("Dropout masks are independent across positions, steps, layers, seeds and utterances", "[layers]") {
  const Floats mask = mask_of({1, 1, {7}}, "a", {1000});
  CHECK(std::ranges::max(mask) == 1.25F);
  CHECK(std::abs(share_both_dropped(mask, mask) - 0.2) < 0.005);
  for (const std::size_t shift : {1, 16, 100})
    CHECK(std::abs(share_both_dropped(mask, mask, shift) - 0.04) < 0.003);
  for (const Floats& other : {mask_of({2, 1, {7}}, "a", {1000}), mask_of({1, 2, {7}}, "a", {1000}),
                              mask_of({1, 1, {8}}, "a", {1000}), mask_of({1, 1, {7}}, "b", {1000})}) {
    CHECK(std::abs(share_both_dropped(mask, other) - 0.04) < 0.003);
  }
}

TEST_CASE("An utterance has the same dropout mask in any batch, and dropout is off in inference",
          "[layers]") {
  CHECK(mask_of({1, 1, {7}}, "a", {5}) == mask_of({1, 1, {3, 7}}, "a", {9, 5}, 1));
  Context ctx(tested_device());
  CHECK(dropout(ctx, batch_of(ctx, {Floats(50, 1)}, 10), 0.9F, "a").values.to_host(ctx) == Floats(50, 1));
}

TEST_CASE("An LSTM run in chunks with its state carried over equals one run over the whole input",
          "[layers]") {
  Context ctx(tested_device(), strict());
  Parameters parameters(ctx);
  const Lstm layer(parameters, "lstm", 3, {.hidden = 6, .projection = 4});
  const Floats x = selftest::random_input("x", {10, 3}).values;
  const LstmResult first = layer(ctx, batch_of(ctx, {Floats(x.begin(), x.begin() + 12)}, 3));
  const LstmResult second = layer(ctx, batch_of(ctx, {Floats(x.begin() + 12, x.end())}, 3), first.last);
  Floats joined = first.output.values.to_host(ctx);
  std::ranges::copy(second.output.values.to_host(ctx), std::back_inserter(joined));
  CHECK(largest_difference(joined, layer(ctx, batch_of(ctx, {x}, 3)).output.values.to_host(ctx)) < 1e-6);
}

TEST_CASE("Activations saturate at infinity, and propagate NaN", "[layers]") {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  for_each_variant([] {
    Context ctx(tested_device(), strict());
    const Sequence extremes = batch_of(ctx, {{-infinity, -1e30F, -200, 200, 1e30F, infinity}}, 6);
    CHECK(largest_difference(tanh(ctx, extremes).values.to_host(ctx), Floats{-1, -1, -1, 1, 1, 1}) == 0);
    CHECK(largest_difference(sigmoid(ctx, extremes).values.to_host(ctx), Floats{0, 0, 0, 1, 1, 1}) < 1e-37);
    using Op = Sequence (*)(Context&, const Sequence&);
    for (const Op op : std::initializer_list<Op>{relu, clipped_relu, tanh, sigmoid, log_softmax}) {
      CHECK(std::isnan(op(ctx, batch_of(ctx, {{1, std::nanf(""), 2}}, 3)).values.to_host(ctx)[1]));
    }
  });
}

TEST_CASE("bf16 matrix multiplication rounds its operands to nearest, ties to even", "[layers]") {
  for_each_variant([] {
    Context ctx(tested_device(), strict(Precision::automatic));
    const Floats x{1 + 0x1p-8F, 1 + 0x3p-8F, 1 + 0x1.01p-8F, -1 - 0x0.FFp-8F};
    const Floats rounded{1, 1 + 0x1p-6F, 1 + 0x1p-7F, -1};
    Floats pick_first(32);
    pick_first[0] = 1;
    const Tensor weight = Tensor::from_host(ctx, {1, 32}, pick_first);
    for (std::size_t i = 0; i < x.size(); ++i) {
      const float y = linear(ctx, batch_of(ctx, {Floats(32, x[i])}, 32), weight).values.to_host(ctx)[0];
      CHECK(y == (kernels::start_back_end(ctx).precision == Precision::bf16 ? rounded[i] : x[i]));
    }
  });
}

TEST_CASE("Ops accept batches with no frames, and inputs that need no gradient", "[layers]") {
  Context ctx(tested_device(), strict());
  Parameters parameters(ctx);
  const Convolution first(parameters, "first", 3, 4, {Window::centred(3, 2)});
  const Lstm second(parameters, "second", 4, {.hidden = 2, .bidirectional = true});
  const LayerNorm third(parameters, "third", 4);
  parameters.make_trainable();
  for (const std::vector<Floats>& batch : {std::vector<Floats>(0), std::vector<Floats>(2)}) {
    Tape tape(ctx);
    const Sequence y = third(ctx, second(ctx, first(ctx, batch_of(ctx, batch, 3))).output);
    CHECK(y.values.shape() == Shape{std::ssize(batch), 0, 4});
    tape.backward(y.values);
  }
  CHECK(parameters.flat_gradients().to_host(ctx) == Floats(parameters.flat_gradients().elements()));
}

TEST_CASE("A wrong shape is an error that names the op and the shapes", "[layers]") {
  Context ctx(tested_device());
  const auto zeros = [&](const Shape& shape) { return Tensor::zeros(ctx, shape); };
  const Sequence x{zeros({2, 5, 6}), Lengths(ctx, {5, 3})};
  CHECK(error_of([&] { linear(ctx, x, zeros({4, 7})); }) == Mentions{"linear", "[4, 6]", "[4, 7]"});
  CHECK(error_of([&] { relu(ctx, {x.values, Lengths(ctx, {6, 1})}); }) ==
        Mentions{"relu", "longest 6", "[2, 5, 6]"});
  CHECK(error_of([&] { add(ctx, x, {x.values, Lengths(ctx, {5, 4})}); }) == Mentions{"add", "lengths"});
  CHECK(error_of([&] { layer_norm(ctx, x, zeros({6}), {}); }) == Mentions{"layer_norm", "shift"});
  CHECK(error_of([&] { convolution(ctx, x, zeros({2, 1, 1, 4}), {}, {}); }) ==
        Mentions{"convolution", "[2, 1, 1, 4]"});
  CHECK(error_of([&] { lstm(ctx, x, {zeros({1, 8, 6}), zeros({1, 8, 3}), zeros({1, 8})}); }) ==
        Mentions{"lstm", "[1, 8, 2]", "[1, 8, 3]"});
  CHECK(error_of([&] { dropout(ctx, x, 1, "a"); }) == Mentions{"dropout", "below 1"});
}

TEST_CASE("Parameters are initialised by name, and keep their values when moved to the flat buffer",
          "[layers]") {
  Context ctx(tested_device());
  Parameters one(ctx, 5);
  Parameters two(ctx, 5);
  const Parameter& other = one.add("other", {3}, {0, 1});
  const Parameter& weight = one.add("weight", {2, 50}, {3, 1});
  const Floats values = two.add("weight", {2, 50}, {3, 1}).value.to_host(ctx);
  CHECK(std::ranges::min(values) >= 2);
  CHECK(std::ranges::max(values) > 3.5F);
  CHECK(error_of([&] { one.add("other", {1}, {}); }) == Mentions{"two parameters", "other"});

  one.make_trainable();
  CHECK(weight.value.to_host(ctx) == values);
  CHECK(other.value.data() == one.flat_values().data());
  CHECK(weight.value.gradient().data(ctx) - one.flat_gradients().data() ==
        weight.value.data() - other.value.data());
  CHECK(error_of([&] { one.add("late", {1}, {}); }) == Mentions{"late", "before the optimiser"});
}

TEST_CASE("Attention's memory grows linearly with the length", "[layers]") {
  const auto peak_at = [](std::int32_t length) {
    Context ctx(tested_device(), strict(Precision::f32, 1));
    const std::size_t before = ctx.pool_stats().peak_bytes;
    Tape tape(ctx);
    Sequence x{Tensor::zeros(ctx, {1, length, 4}), Lengths(ctx, {length})};
    x.values.track();
    tape.backward(attention(ctx, x, x, x, 1).values);
    return static_cast<double>(ctx.pool_stats().peak_bytes - before);
  };
  CHECK(peak_at(320) < 2.1 * peak_at(160));
}

TEST_CASE("Relative-position attention's memory grows linearly with the length", "[layers]") {
  const auto peak_at = [](std::int32_t length) {
    Context ctx(tested_device(), strict(Precision::f32, 1));
    Parameters parameters(ctx);
    const SelfAttention attention(parameters, "attention", 2, {.relative_positions = true});
    parameters.make_trainable();
    const std::size_t before = ctx.pool_stats().peak_bytes;
    Tape tape(ctx);
    tape.backward(attention(ctx, {Tensor::zeros(ctx, {1, length, 2}), Lengths(ctx, {length})}).values);
    return static_cast<double>(ctx.pool_stats().peak_bytes - before);
  };
  CHECK(peak_at(512) < 2.1 * peak_at(256));
}

TEST_CASE("Relative-position attention gives an utterance the same result in any batch", "[layers]") {
  Context ctx(tested_device(), strict());
  Parameters parameters(ctx, 1);
  constexpr Index width = 6;
  const SelfAttention attention(parameters, "attention", width,
                                {.heads = 2, .relative_positions = true, .bias = false});
  const std::vector utterances{selftest::random_input("short", {9, width}).values,
                               selftest::random_input("long", {70, width}).values};
  const auto first_of = [&](std::size_t batch) {
    const Sequence x = Sequence::from_host(ctx, std::span(utterances).first(batch), width);
    std::vector<float> y = attention(ctx, x).values.to_host(ctx);
    y.resize(utterances[0].size());
    return y;
  };
  const std::vector<float> alone = first_of(1);
  const std::vector<float> batched = first_of(2);
  for (std::size_t i = 0; i < alone.size(); ++i) CHECK(std::abs(batched[i] - alone[i]) < 1e-6F);
  CHECK(first_of(1) == alone);  // the sinusoids now come from a longer table

  std::vector<std::string> names;
  for (const Parameter& parameter : parameters)
    names.push_back(parameter.name.substr(std::size("attention")));
  CHECK(names == std::vector<std::string>{"query.weight", "key.weight", "value.weight", "position.weight",
                                          "content_bias", "position_bias", "output.weight"});
  CHECK(error_of([&] {
          SelfAttention(parameters, "both", width, {.rotary = true, .relative_positions = true});
        }) == Mentions{"rotary", "relative"});
}

}  // namespace asr::test

#include <algorithm>
#include <numeric>

#include "asr/core/output_file.h"
#include "asr/core/random.h"
#include "asr/core/tape.h"
#include "asr/layers/pointwise.h"
#include "support/catch.h"
#include "support/files.h"

namespace asr::test {

using Floats = std::vector<float>;

TEST_CASE("Views share a tensor's memory, and may outlive it and its context", "[core]") {
  Tensor view;
  {
    Context ctx;
    const Tensor whole = Tensor::from_host(ctx, {3, 2}, std::vector<std::int64_t>{0, 1, 2, 3, 4, 5});
    view = whole.slice(1, 3).reshape({4}).slice(1, 4);
    view.slice(0, 1).zero(ctx);
    CHECK(whole.to_host<std::int64_t>(ctx) == std::vector<std::int64_t>{0, 1, 2, 0, 4, 5});
  }
  CHECK(view.data<std::int64_t>()[2] == 5);
}

TEST_CASE("Misusing a tensor throws an error that names its type or shape", "[core]") {
  Context ctx;
  const Tensor tensor = Tensor::zeros(ctx, {3, 2}, DType::bf16);
  CHECK(tensor.bytes() == 12);
  CHECK(error_of([&] { tensor.data<float>(); }) == Mentions{"bf16", "f32"});
  CHECK(error_of([&] { tensor.reshape({4}); }) == Mentions{"[3, 2]", "[4]"});
  CHECK(error_of([&] { tensor.slice(2, 4); }) == Mentions{"[2, 4)", "[3, 2]"});
  CHECK(error_of([&] { Tensor::from_host(ctx, {2}, Floats(3)); }) == Mentions{"8 bytes", "12"});
  CHECK(error_of([] { return Shape{1, -2}; }) == Mentions{"[1, -2]"});
  CHECK(error_of([] { return Shape{Index{1} << 40, Index{1} << 40}; }) == Mentions{"no tensor"});
  CHECK(error_of([] { return Context(Device::cuda(1)); }) == Mentions{"cannot use cuda:1: "});
}

TEST_CASE("bf16 rounds to nearest, ties to even", "[core]") {
  CHECK(BFloat16::from(1).bits == 0x3F80);
  CHECK(BFloat16::from(1 + 0x1p-8F).to_float() == 1);
  CHECK(BFloat16::from(1 + 0x3p-8F).to_float() == 1 + 0x1p-6F);
  CHECK(std::isnan(BFloat16::from(std::bit_cast<float>(0x7F800001U)).to_float()));
}

TEST_CASE("Gradients sum over every use, and flow through views", "[core]") {
  Context ctx;
  Tensor x = Tensor::from_host(ctx, {2, 2}, Floats{1, 2, 3, -4});
  x.track();
  const Sequence row{x.slice(1, 2).reshape({1, 1, 2}), Lengths(ctx, {1})};
  CHECK_FALSE(relu(ctx, row).values.gradient());

  Tape tape(ctx);
  const Sequence unused = tanh(ctx, row);
  const Tensor y = add(ctx, relu(ctx, row), row).values;
  tape.backward(y);
  CHECK(x.gradient().tensor(ctx).to_host(ctx) == Floats{0, 0, 1, 0.5});
  CHECK_FALSE(unused.values.gradient().reached());
  CHECK(error_of([&] { tape.backward(y); }) == Mentions{"nothing on this tape"});
}

TEST_CASE("The backward pass frees saved tensors as it goes", "[core]") {
  constexpr std::size_t layer_bytes = 1 << 20;
  Context ctx;
  Tape tape(ctx);
  Sequence x{Tensor::zeros(ctx, {1, 512, 512}), Lengths(ctx, {512})};
  x.values.track();
  for (int layer = 0; layer < 20; ++layer) x = tanh(ctx, x);
  tape.backward(x.values);
  CHECK(ctx.pool_stats().peak_bytes < 25 * layer_bytes);
  CHECK(ctx.pool_stats().live_bytes < 3 * layer_bytes);
}

TEST_CASE("Random streams match SplitMix64, and shuffling keeps every item", "[core]") {
  CHECK(Random(0).key() == 0xE220A8397B1DCDAFULL);  // This is SplitMix64's first output from the state 0.
  CHECK(Random(1).fork(2).fork(3).key() != Random(1).fork(3).fork(2).key());
  std::vector<int> ordered(100);
  std::iota(ordered.begin(), ordered.end(), 0);
  std::vector<int> shuffled = ordered;
  Random(1).shuffle(shuffled);
  CHECK(shuffled != ordered);
  CHECK(std::ranges::is_permutation(shuffled, ordered));
}

TEST_CASE("The autograd tape calls a gradient's hook after the last backward step that adds to it",
          "[core]") {
  Context ctx;
  std::vector<Tensor> weights(3);
  for (Tensor& weight : weights) {
    weight = Tensor::zeros(ctx, {1});
    weight.track();
  }
  Tape tape(ctx);
  std::string order;
  for (const int used : {0, 1, 0, 1}) {
    Tape::recording(ctx, {weights[used]})->record({weights[used].gradient()}, [&order, used] {
      order += std::to_string(used);
    });
    weights[used].gradient().tensor(ctx);
  }
  for (const int watched : {0, 1, 2})
    tape.when_complete(std::array{weights[watched].gradient()},
                       [&order, watched] { order += "abc"[watched]; });
  tape.backward();
  CHECK(order == "c101b0a");
}

}  // namespace asr::test

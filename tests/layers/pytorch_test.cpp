// Compares layers, losses and optimisers with PyTorch's results, as stored by fixtures/make_pytorch.py.

#include <nlohmann/json.hpp>

#include "asr/core/file.h"
#include "asr/core/tape.h"
#include "asr/data/front_end.h"
#include "asr/layers/convolution.h"
#include "asr/layers/linear.h"
#include "asr/layers/lstm.h"
#include "asr/layers/pointwise.h"
#include "asr/losses/ctc.h"
#include "asr/losses/tdt.h"
#include "asr/losses/transducer.h"
#include "asr/train/optimizer.h"
#include "support/catch.h"
#include "support/files.h"
#include "support/machine.h"

namespace asr::test {
namespace {

using Json = nlohmann::json;
using Tensors = std::vector<Tensor>;

Json record(const std::string& name) { return Json::parse(read_file(stored_file("pytorch.json"))).at(name); }

std::vector<float> floats_in(const Json& stored) { return stored.at("values").get<std::vector<float>>(); }

Tensor tensor_of(Context& ctx, const Json& stored) {
  return Tensor::from_host(ctx, Shape(stored.at("shape").get<std::vector<Index>>()), floats_in(stored));
}

void compare(const Json& stored,
             const std::function<Tensors(Context&, const Sequence&, const Tensors&)>& op) {
  for_each_variant([&] {
    Context ctx(tested_device(), strict());
    Tape tape(ctx);
    Tensors inputs;
    for (const Json& input : stored.at("inputs")) inputs.emplace_back(tensor_of(ctx, input)).track();
    const Lengths lengths(ctx, stored.at("lengths").get<std::vector<std::int32_t>>());
    const Tensors outputs = op(ctx, {inputs[0], lengths}, inputs);
    REQUIRE(outputs.size() == stored.at("outputs").size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      CHECK(largest_difference(outputs[i].to_host(ctx), floats_in(stored["outputs"][i])) < 1e-5);
      outputs[i].gradient().tensor(ctx).copy_from(ctx, tensor_of(ctx, stored["upstream"][i]));
    }
    tape.backward();
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      CAPTURE(i);
      CHECK(largest_difference(inputs[i].gradient().tensor(ctx).to_host(ctx),
                               floats_in(stored["gradients"][i])) < 1e-5);
    }
  });
}

}  // namespace

TEST_CASE("The LSTM matches PyTorch", "[pytorch][gemm]") {
  compare(record("lstm"), [](Context& ctx, const Sequence& x, const Tensors& in) {
    const LstmResult result = lstm(ctx, x, {in[1], in[2], in[3], in[4]}, {in[5], in[6]});
    return Tensors{result.output.values, result.last.hidden, result.last.cell};
  });
}

TEST_CASE("Convolutions match PyTorch", "[pytorch][gemm]") {
  compare(record("conv1d"), [](Context& ctx, const Sequence& x, const Tensors& in) {
    return Tensors{convolution(ctx, x, in[1], in[2], {.time = Window::centred(5, 2), .groups = 2}).values};
  });
  compare(record("conv2d"), [](Context& ctx, const Sequence& x, const Tensors& in) {
    return Tensors{convolution(ctx, x, in[1], in[2], {Window::causal(3), {2, 2, 1, 1}}).values};
  });
}

TEST_CASE("CTC matches PyTorch", "[pytorch]") {
  const auto labels = record("ctc").at("labels").get<std::vector<Labels>>();
  compare(record("ctc"),
          [&](Context& ctx, const Sequence& x, const Tensors&) { return Tensors{ctc_loss(ctx, x, labels)}; });
}

TEST_CASE("The exact transducer losses match torchaudio", "[pytorch][gemm]") {
  const auto labels = record("transducer").at("labels").get<std::vector<Labels>>();
  std::vector<std::int32_t> positions(labels.size());
  std::ranges::transform(labels, positions.begin(), [](const Labels& row) { return row.size() + 1; });
  compare(record("transducer"), [&](Context& ctx, const Sequence& x, const Tensors& in) {
    return Tensors{fused_transducer_loss(ctx, {x, {in[1], Lengths(ctx, positions)}, in[2], in[3]}, labels)};
  });
  compare(record("transducer"), [&](Context& ctx, const Sequence& x, const Tensors& in) {
    const Sequence logits =
        linear(ctx, tanh(ctx, joint_sum(ctx, x, {in[1], Lengths(ctx, positions)})), in[2], in[3]);
    return Tensors{transducer_loss(ctx, logits.values, x.lengths, labels)};
  });
}

TEST_CASE("The fused TDT loss matches transformers", "[pytorch]") {
  const Json stored = record("tdt_joint");
  const auto labels = stored.at("labels").get<std::vector<Labels>>();
  std::vector<std::int32_t> positions(labels.size());
  std::ranges::transform(labels, positions.begin(), [](const Labels& row) { return row.size() + 1; });
  compare(stored, [&](Context& ctx, const Sequence& x, const Tensors& in) {
    const Joint joint{x, {in[1], Lengths(ctx, positions)}, in[2], in[3], Joint::Activation::relu};
    return Tensors{fused_tdt_loss(ctx, joint, labels, std::vector<Index>{0, 1, 2, 3, 4}, {.sigma = 0.05F})};
  });
}

TEST_CASE("Log-mel features match torchaudio", "[pytorch]") {
  const Json stored = record("log_mel");
  const FrontEnd front_end({.normalization = Normalization::none});
  for_each_variant([&] {
    CHECK(largest_difference(front_end(floats_in(stored["audio"])), floats_in(stored["features"])) < 3e-4);
  });
}

TEST_CASE("The optimisers match PyTorch, clipping included", "[pytorch]") {
  for (const OptimizerOptions::Kind kind : {OptimizerOptions::Kind::adamw, OptimizerOptions::Kind::sgd}) {
    const Json stored = record(kind == OptimizerOptions::Kind::adamw ? "adamw" : "sgd");
    Context ctx(tested_device(), strict());
    Parameters parameters(
        ctx, 0, [&](const std::string&, const Shape&) { return tensor_of(ctx, stored["initial"]); });
    const Parameter& weights = parameters.add("weights", {19}, {});
    Optimizer optimizer(ctx, parameters, {.kind = kind, .weight_decay = 0.05, .clip = 2});
    for (const Json& gradient : stored["gradients"]) {
      weights.value.gradient().tensor(ctx).copy_from(ctx, tensor_of(ctx, gradient));
      REQUIRE(optimizer.step(0.1));
    }
    CHECK(largest_difference(weights.value.to_host(ctx), floats_in(stored["final"])) < 2e-6);

    // A step with a NaN gradient must leave the weights unchanged.
    weights.value.gradient().tensor(ctx).copy_from(
        ctx, Tensor::from_host(ctx, {19}, std::vector(19, std::nanf(""))));
    CHECK_FALSE(optimizer.step(0.1));
    CHECK(optimizer.steps() == 5);
    CHECK(largest_difference(weights.value.to_host(ctx), floats_in(stored["final"])) < 2e-6);
    CHECK(weights.value.gradient().tensor(ctx).to_host(ctx) == std::vector<float>(19));
  }
}

}  // namespace asr::test

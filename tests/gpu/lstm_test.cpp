// The workspace that cuDNN's LSTM needs, and the fallback when cuDNN refuses a layer.

#include "asr/layers/lstm.h"
#include "asr/layers/weight.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/suite.h"
#include "gpu/card.h"
#include "simulated_gpu/memory.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

// The outputs of one inference pass, with no autograd tape.
std::vector<float> lstm_outputs(Context& ctx, const selftest::Case& layer) {
  return layer.run(ctx, selftest::upload_inputs(ctx, layer))[0].to_host(ctx);
}

}  // namespace

TEST_CASE("An LSTM's workspace has 8 MiB for each direction, however short the batch", "[kernels]") {
  for (const bool bidirectional : {false, true}) {
    const selftest::Case layer = selftest::lstm({{1}, 1, {1, bidirectional}});
    const std::size_t fixed = (bidirectional ? 16 : 8) * sim::mib;
    Context ctx(Device::cuda(), strict());
    lstm_outputs(ctx, layer);
    CHECK(ctx.pool_stats().peak_bytes / sim::mib == fixed / sim::mib);

    Context limited(Device::cuda(), {.memory_limit = fixed});
    CHECK_THROWS_AS(lstm_outputs(limited, layer), OutOfMemory);
  }
}

TEST_CASE("An LSTM that cuDNN refuses in bf16 runs in TF32", "[kernels]") {
  const selftest::Case layer = selftest::lstm({{3, 2}, 4, {6, true}});
  Context in_tf32(Device::cuda(), strict(Precision::tf32));
  Context in_bf16(Device::cuda(), strict(Precision::bf16));
  const std::vector<float> expected = lstm_outputs(in_tf32, layer);
  REQUIRE(lstm_outputs(in_bf16, layer)[0] != expected[0]);

  const FittedCard card({.refuses_bf16_lstm = GENERATE(1, 2)});
  Context cpu(Device::cpu(), strict());
  Context training(Device::cuda(), strict(Precision::bf16));
  CHECK(selftest::check_group(training, cpu, {"lstm", {layer}}).empty());

  // In inference, the weights packed for the refused bf16 call stay cached, and must not be reused for f32.
  const auto module_outputs = [&](Precision precision) {
    Context ctx(Device::cuda(), strict(precision));
    Parameters parameters(ctx);
    const Lstm module(parameters, "lstm", 4, {6, true});
    WeightAccess::keep_prepared(parameters, WeightAccess::Users::one_context,
                                [](const std::string&) { return true; });
    return module(ctx, {selftest::upload_inputs(ctx, layer)[0], Lengths(ctx, {3, 2})})
        .output.values.to_host(ctx);
  };
  CHECK(module_outputs(Precision::bf16) == module_outputs(Precision::tf32));
}

}  // namespace asr::test

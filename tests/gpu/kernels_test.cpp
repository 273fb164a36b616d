#include "asr/kernels/back_end.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/suite.h"
#include "gpu/card.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

void verify(const selftest::Group& group, const ContextOptions& options) {
  Context gpu(Device::cuda(), options);
  Context cpu(Device::cpu(), strict());
  CAPTURE(group.kernel, kernels::describe(gpu));
  const std::string fault = selftest::check_group(gpu, cpu, group);
  INFO(fault);
  CHECK(fault.empty());
}

void verify_matmuls(Precision precision) {
  for (const selftest::Group& group : selftest::suite()) {
    // Pruned RNN-T's simple loss (rnnt-cheap) is included to check that it stays in f32.
    if (group.cases[0].flops > 0 || group.kernel == "rnnt-cheap") verify(group, {.precision = precision});
  }
}

}  // namespace

TEST_CASE("Every GPU kernel matches its reference and the CPU, with threads in either order", "[kernels]") {
  for (const selftest::Group& group : selftest::suite()) for_each_variant([&] { verify(group, strict()); });
}

TEST_CASE("GPU matrix multiplications match their references in bf16, with memory that the pool reuses",
          "[kernels]") {
  verify_matmuls(Precision::bf16);
}

TEST_CASE("GPU matrix multiplications match their references in TF32", "[kernels][slow-when-both]") {
  verify_matmuls(Precision::tf32);
}

TEST_CASE("The joint network is correct when its tiles split frames and utterances", "[kernels]") {
  const FittedCard card({.memory_mib = 128});  // so small that a tile has only 64 lattice nodes
  const selftest::TransducerSize size{{11, 0, 20, 3}, {{1, 2, 3, 4, 4, 5}, {}, {7, 8, 9, 1}, {2}}, 8180};
  for (const Index band : {0, 3})
    verify({"rnnt", {selftest::joint_transducer(size, {.width = 4, .band = band})}}, strict());
  // Parakeet's numbers of tokens and durations.
  const selftest::TransducerSize parakeet{{9, 0, 8}, {{1, 2, 3, 8191}, {}, {7, 8}}, 8193};
  verify({"tdt", {selftest::joint_tdt(parakeet, {4, Joint::Activation::relu}, {})}}, strict());
}

TEST_CASE("A GPU without bf16 falls back to f32, and says so", "[kernels]") {
  const FittedCard card({.capability = 75});
  Context ctx(Device::cuda(), strict(Precision::bf16));
  CHECK(kernels::describe(ctx) == Mentions{"f32 matmul since it has no bf16"});
  verify({"lstm", {selftest::lstm({{3, 2}, 4, {6, true}})}}, strict(Precision::automatic));
}

TEST_CASE("A build for sm_75 alone runs attention in f32 on a later GPU", "[kernels]") {
  const FittedCard card({.newest_code = 75});
  verify(
      {"attention", {selftest::attention({{9, 20}, 2, 8}), selftest::self_attention({{9, 20}, 4, 8}, true)}},
      strict(Precision::bf16));
}

TEST_CASE("Tensor-core attention is correct in either thread order, on the GPU with the least shared memory",
          "[kernels]") {
  const FittedCard card({.capability = 86, .reverse = 1});
  verify({"attention",
          {selftest::attention({{131, 70}, 1, 64, true}), selftest::attention({{131}, 1, 128, true}),
           selftest::attention({.lengths = {131}, .heads = 1, .head_size = 128, .relative = true})}},
         strict(Precision::bf16));
}

TEST_CASE("An LSTM runs on a cuDNN version that has no bf16 LSTM", "[kernels]") {
  const FittedCard card({.cudnn_version = 91000});
  verify({"lstm", {selftest::lstm({{3, 2}, 4, {6, true}})}}, strict(Precision::bf16));
}

TEST_CASE("A convolution uses the best deterministic cuDNN algorithm, then the next if one fails",
          "[kernels]") {
  const selftest::Group group{"conv1d", {selftest::convolution({{9, 4}, 1, 3, 4, {Window::centred(3)}})}};
  for (const auto& [failing, expected] : {std::pair{0b0000, 2}, {0b0100, 1}, {0b1110, 0}}) {
    const FittedCard card({.failing_algorithms = failing});
    verify(group, strict());
    CHECK(sim::counters().last_algorithm == expected);
  }
  const FittedCard card({.failing_algorithms = 0b1111});
  Context ctx(Device::cuda());
  CHECK(selftest::check_group(ctx, ctx, group) ==
        Mentions{"convolution of 3 to 4 channels", "EXECUTION_FAILED", "self-test"});
}

}  // namespace asr::test

// Checks every CPU kernel and its gradients against a double-precision reference, on each instruction set.

#include "asr/core/tape.h"
#include "asr/kernels/back_end.h"
#include "asr/layers/pointwise.h"
#include "asr/selftest/catalog.h"
#include "asr/selftest/suite.h"
#include "support/catch.h"
#include "support/machine.h"

namespace asr::test {
namespace {

using selftest::Frames;

Frames ragged() { return {5, 0, 9, 1, 9}; }

void verify(const selftest::Case& tested) {
  const bool large = tested.inputs[0].shape.elements() > 10'000;
  std::vector<ContextOptions> settings{strict(Precision::f32, 3)};
  if (!large || tested.flops > 0) settings.push_back(strict(Precision::f32, 1));
  if (tested.flops > 0) settings.push_back(strict(Precision::bf16, 4));
  for_each_variant([&] {
    for (const ContextOptions& options : settings) {
      Context ctx(Device::cpu(), options);
      const std::string fault = check(ctx, tested, large ? 1 : 2);
      INFO(kernels::describe(ctx) << ": " << fault);
      CHECK(fault.empty());
    }
  });
}

void verify_suite(bool with_matmuls) {
  for (const selftest::Group& group : selftest::suite()) {
    for (std::size_t i = 0; i < group.cases.size(); ++i) {
      CAPTURE(group.kernel, i);
      if ((group.cases[i].flops > 0) == with_matmuls) verify(group.cases[i]);
    }
  }
}

}  // namespace

TEST_CASE("The kernel check catches a wrong output, a wrong gradient and a read of the padding",
          "[kernels]") {
  Context ctx(Device::cpu(), strict());
  selftest::Case faulty = selftest::tanh(ragged(), 7);
  faulty.run = selftest::sigmoid(ragged(), 7).run;
  CHECK(check(ctx, faulty, 1) == Mentions{"output 0"});

  faulty.run = selftest::tanh(Frames(5, 9), 7).run;
  CHECK(check(ctx, faulty, 1) == Mentions{"output 0", "nan"});

  faulty.run = [](Context& context, const std::vector<Tensor>& in) {
    const Tensor y = tanh(context, {in[0], Lengths(context, ragged())}).values;
    context.tape()->record({y.gradient()}, [&context, y] { y.gradient().data(context)[0] = 5; });
    return std::vector{y};
  };
  CHECK(check(ctx, faulty, 2) == Mentions{"the gradient of x"});
}

TEST_CASE("CPU kernels with matrix multiplication match their references", "[kernels][gemm]") {
  verify_suite(true);
}

TEST_CASE("CPU kernels without matrix multiplication match their references", "[kernels]") {
  verify_suite(false);
}

TEST_CASE("An LSTM too large for a core's cache matches its reference", "[kernels]") {
  for (const Precision precision : {Precision::f32, Precision::bf16}) {
    Context ctx(Device::cpu(), strict(precision));
    const std::string fault = check(ctx, selftest::lstm({{2, 1, 2, 2, 1, 2, 2, 2, 2}, 3, {530, true}}), 1);
    INFO(fault);
    CHECK(fault.empty());
  }
}

TEST_CASE("A linear layer too large for a core's cache matches its reference", "[kernels][gemm]") {
  const selftest::Case wide = selftest::linear({100, 0, 37}, 701, 771);
  for (const ContextOptions& options : {strict(Precision::f32, 2), strict(Precision::bf16, 5)}) {
    Context ctx(Device::cpu(), options);
    const std::string fault = check(ctx, wide, 1);
    INFO(fault);
    CHECK(fault.empty());
  }
}

TEST_CASE("A large linear layer matches its reference on more rows than are copied at once",
          "[kernels][slow-when-sanitized]") {
  Context ctx(Device::cpu(), strict(Precision::f32, 2));
  const std::string fault = check(ctx, selftest::linear({1400, 0, 701}, 701, 771), 1);
  INFO(fault);
  CHECK(fault.empty());
}

TEST_CASE("A large LSTM matches its reference on a batch of one, as in streaming", "[kernels][gemm]") {
  for (const Precision precision : {Precision::f32, Precision::bf16}) {
    Context ctx(Device::cpu(), strict(precision));
    const std::string fault = check(ctx, selftest::lstm({{4}, 3, {531}}), 1);
    INFO(fault);
    CHECK(fault.empty());
  }
}

TEST_CASE("Log-mel features match a direct DFT", "[kernels]") {
  for (const Index samples : {400, 719, 3500}) verify(selftest::log_mel(samples));
}

}  // namespace asr::test

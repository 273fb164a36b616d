// GPU cost estimates rely on the bytes that each launch declares. These tests compare that with the memory
// that the kernels really touch.

#include "simulated_gpu/traffic.h"

#include "asr/selftest/catalog.h"
#include "gpu/understated_kernel.h"
#include "model_workloads.h"
#include "support/catch.h"

namespace asr::test {

namespace {

// Declared traffic leaves out lengths, labels and some rows of weights, which matter only in small launches.
bool agrees(const sim::KernelTraffic& launch) {
  return std::abs(launch.declared - launch.counted) <= (0.1 * launch.counted) + 16384;
}

void check_traffic(const sim::TrafficAudit& audit) {
  double declared = 0;
  double counted = 0;
  for (const sim::KernelTraffic& launch : audit.kernels()) {
    CAPTURE(launch.kernel, launch.declared, launch.counted);
    // This kernel skips lattice nodes with a negligible posterior, which its launch cannot know in advance.
    if (launch.kernel.find("DifferentiateNodes") != std::string::npos && launch.counted < launch.declared) {
      CHECK(launch.counted > 0.5 * launch.declared);
      continue;
    }
    CHECK(agrees(launch));
    declared += launch.declared;
    counted += launch.counted;
  }
  CHECK(counted > 1e6);
  CHECK(std::abs((declared / counted) - 1) < 0.02);
}

}  // namespace

TEST_CASE("The workloads' kernels move the bytes that they declare", "[traffic]") {
  for (const bench::ModelWorkload& workload : bench::model_workloads()) {
    CAPTURE(workload.name);
    Context ctx(Device::cuda(), {.precision = Precision::bf16});
    const sim::TrafficAudit audit;
    workload.run(ctx, {.small = true, .miniature = true, .rounds = 0, .lap = [&] { ctx.synchronize(); }});
    check_traffic(audit);
  }
}

TEST_CASE("Kernels outside the model workloads also move the bytes that they declare", "[traffic]") {
  const selftest::Frames lengths(4, 64);
  const selftest::TransducerSize lattices{lengths, selftest::random_labels(4, 40, 96), 96};
  Context ctx(Device::cuda(), {.precision = Precision::f32});
  const sim::TrafficAudit audit;
  for (const selftest::Case& each :
       {selftest::glu(lengths, 256), selftest::rotary(lengths, 256), selftest::layer_norm(lengths, 256),
        selftest::log_softmax(lengths, 256), selftest::stack_frames(lengths, 256),
        selftest::group_norm(lengths, 256, 4), selftest::attention({lengths, 2, 64}),
        selftest::plain_transducer(lattices), selftest::plain_tdt(lattices, {}),
        selftest::joint_sum(lattices), selftest::cross_entropy(lengths, 256), selftest::sgd(1 << 16)})
    CHECK(selftest::check(ctx, each, 0).empty());
  check_traffic(audit);
}

TEST_CASE("Relative-position attention moves the bytes that it declares", "[traffic]") {
  for (const Precision precision : {Precision::f32, Precision::bf16}) {
    Context ctx(Device::cuda(), {.precision = precision});
    const sim::TrafficAudit audit;
    const selftest::AttentionSize size{.lengths = {100, 100}, .heads = 1, .head_size = 64, .relative = true};
    CHECK(selftest::check(ctx, selftest::self_attention(size, false), 0).empty());
    check_traffic(audit);
  }
}

TEST_CASE("A kernel that declares its reads but not its writes is caught", "[traffic]") {
  Context ctx(Device::cuda());
  const sim::TrafficAudit audit;
  run_understated_kernel(ctx, 1 << 16);
  REQUIRE(audit.kernels().size() == 1);
  CHECK(audit.kernels()[0].counted == 8 << 16);
  CHECK_FALSE(agrees(audit.kernels()[0]));
}

}  // namespace asr::test

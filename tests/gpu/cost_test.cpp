// What the model workloads ask of a GPU, whatever its speed; and whether the kernels declare that truly.

#include <nlohmann/json.hpp>

#include "cases/catalog.h"
#include "gpu/card.h"
#include "model_workloads.h"
#include "simulated_gpu/traffic.h"
#include "support/catch.h"
#include "support/process.h"

namespace asr::test {

TEST_CASE("Full-size workloads keep to their budgets", "[cost][slow-when-sanitized]") {
  struct Budget {
    const char* name;
    double gigabytes;
    double peak_gigabytes;
    long launches;
    double tensor_core_share;
  };
  for (const Budget& budget : {Budget{"wav2vec2-step", 35, 99, 400, 0.99},
                               {"conformer-step", 40, 99, 900, 0.99},
                               {"ds2-step", 99, 99, 999, 0.99},
                               {"rnnt-loss", 99, 99, 999, 0.99},
                               {"wav2vec2-decode", 99, 99, 999, 0.99},
                               {"transducer-decode", 99, 99, 999, 0.9}}) {
    CAPTURE(budget.name);
    const Outcome outcome = Program({budget.name}, "", -1, ASR_GPU_COST).wait();
    REQUIRE(outcome.status == 0);
    const nlohmann::json cost = nlohmann::json::parse(outcome.out);
    CHECK(cost["name"] == budget.name);
    CHECK(cost["bytes"].get<double>() <= 1e9 * budget.gigabytes);
    CHECK(cost["peak_bytes"].get<double>() <= 1e9 * budget.peak_gigabytes);
    CHECK(cost["launches"].get<long>() <= budget.launches);
    CHECK(cost["tensor_core_share"].get<double>() >= budget.tensor_core_share);
    CHECK(cost["waits"].get<long>() == 1);
  }
}

#ifdef ASR_COUNTS_TRAFFIC

namespace {

// Declarations leave out lengths, labels and some rows of weights, which matter only to small launches.
void check_traffic(const sim::TrafficAudit& audit) {
  double declared = 0;
  double counted = 0;
  for (const sim::KernelTraffic& launch : audit.kernels()) {
    CAPTURE(launch.kernel, launch.declared, launch.counted);
    CHECK(std::abs(launch.declared - launch.counted) <= (0.1 * launch.counted) + 16384);
    declared += launch.declared;
    counted += launch.counted;
  }
  CHECK(counted > 1e6);
  CHECK(std::abs(declared / counted - 1) < 0.02);
}

}  // namespace

TEST_CASE("The workloads' kernels move the bytes that they declare", "[cost]") {
  for (const bench::ModelWorkload& workload : bench::model_workloads()) {
    CAPTURE(workload.name);
    Context ctx(Device::cuda(), {.precision = Precision::bf16});
    const sim::TrafficAudit audit;
    workload.run(ctx, {.small = true, .shallow = true, .rounds = 0, .lap = [&] { ctx.synchronize(); }});
    check_traffic(audit);
  }
}

TEST_CASE("The kernels that no workload runs move the bytes that they declare", "[cost]") {
  const cases::Frames lengths(4, 64);
  const cases::TransducerSize lattices{lengths, cases::random_labels(4, 40, 96), 96};
  Context ctx(Device::cuda(), {.precision = Precision::f32});
  const sim::TrafficAudit audit;
  for (const cases::Case& each :
       {cases::glu(lengths, 256), cases::rotary(lengths, 256), cases::layer_norm(lengths, 256),
        cases::log_softmax(lengths, 256), cases::stack_frames(lengths, 256),
        cases::group_norm(lengths, 256, 4), cases::attention({lengths, 2, 64}),
        cases::plain_transducer(lattices), cases::joint_sum(lattices), cases::sgd(1 << 16)})
    CHECK(cases::check(ctx, each, 0).empty());
  check_traffic(audit);
}

#endif

}  // namespace asr::test

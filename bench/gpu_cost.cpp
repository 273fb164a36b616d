// Prints what each model workload would cost on an H100, as a line of JSON. It counts on the simulated GPU,
// without executing any kernel.
// Usage: asr-gpu-cost [WORKLOAD...]

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>

#include "model_workloads.h"
#include "simulated_gpu/card.h"
#include "simulated_gpu/ledger.h"

namespace asr::bench {
namespace {

void print_cost(const ModelWorkload& workload) {
  Context ctx(Device::cuda(), {.precision = Precision::bf16});
  std::vector<sim::Ledger> ledgers;
  std::vector<long> waits;
  workload.run(ctx, {.lap = [&] {
                 ledgers.push_back(sim::ledger());
                 waits.push_back(sim::counters().host_waits);
               }});
  const sim::Ledger round = ledgers.at(1) - ledgers.at(0);
  fmt::print(
      R"({{"name": "{}", "bytes": {:.0f}, "peak_bytes": {}, "flops": {:.0f}, "tensor_core_share": {:.4f}, )"
      R"("launches": {}, "waits": {}, "model_ms": {:.1f}, )"
      R"("model_ms_is": "calculated for an H100 from counts on the simulated GPU, not measured"}})"
      "\n",
      workload.name, round.bytes, ctx.pool_stats().peak_bytes, round.flops,
      round.tensor_core_flops / round.flops, round.launches, waits[1] - waits[0],
      1e3 * round.model_seconds());
  std::fflush(stdout);
}

int print_costs(const std::vector<std::string>& names) {
  const std::vector<ModelWorkload> workloads = model_workloads();
  for (const std::string& name : names) {
    if (std::ranges::count(workloads, name, &ModelWorkload::name) > 0) continue;
    fmt::print(stderr, "usage: gpu-cost [WORKLOAD...]\nThe workloads are:\n");
    for (const ModelWorkload& workload : workloads) fmt::print(stderr, "  {}\n", workload.name);
    return name == "--help" ? 0 : 2;
  }
  sim::card() = {.memory_mib = 80L << 10U};
  const sim::DryRun dry_run;
  for (const ModelWorkload& workload : workloads) {
    if (names.empty() || std::ranges::count(names, workload.name) > 0) print_cost(workload);
  }
  return 0;
}

}  // namespace
}  // namespace asr::bench

int main(int argc, char** argv) {
  try {
    return asr::bench::print_costs({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "gpu-cost: %s\n", error.what());
    return 1;
  }
}

#include "asr/train/job.h"

#include <algorithm>
#include <cstdlib>

#include "asr/core/check.h"
#include "towers/shared_memory.h"
#include "towers/tower.h"

namespace asr {
namespace {

void run_threads(const JobOptions& options, std::span<Context* const> contexts, TowerBody body) {
  const int size = static_cast<int>(contexts.size());
  std::vector<std::string> places(size);
  std::ranges::transform(contexts, places.begin(),
                         [](const Context* ctx) { return to_string(ctx->device()); });
  Inquest inquest(std::move(places), options.timeout_seconds);
  SharedMemoryCommunicator::Hub hub;

  const auto run = [&](int rank) {
    SharedMemoryCommunicator host(hub, inquest, rank, size);
    run_tower([&]() -> Context& { return *contexts[rank]; }, host, inquest, true, body);
  };
  std::vector<std::future<void>> towers(size);
  try {
    for (int rank = 0; rank < size; ++rank) towers[rank] = std::async(std::launch::async, run, rank);
  } catch (const std::system_error& error) {
    inquest.open();
    fail("could not start {} threads ({}); use fewer --towers", size, error.what());
  }

  const bool ended = watch(towers, inquest, [] {});
  if (!inquest.opened()) return;
  const std::string verdict = inquest.verdict();
  if (!ended) options.abandon(verdict);
  throw Error(verdict);
}

}  // namespace

void run_job(const JobOptions& options, OpenTowers open, TowerBody body) {
  if (const int processes = launched_processes(); processes > 1) {
    run_launched(options, processes, open, body);
  } else if (const std::vector<Context*> contexts = open({}); contexts.size() > 1) {
    run_threads(options, contexts, body);
  } else {
    Alone alone;
    body(*contexts.at(0), alone);
  }
}

void rehearse_nccl(Context& ctx) {
  constexpr double timeout_seconds = 30;
  Inquest inquest({to_string(ctx.device())}, timeout_seconds);
  Alone host;
  // Opening the communicator checks a sum, so the tower has nothing more to do.
  run_tower([&]() -> Context& { return ctx; }, host, inquest, false, [](Context&, Communicator&) {});
  if (inquest.opened()) throw Error(inquest.verdict());
}

// Inside a Slurm job, mpirun's own variable comes first.
int launched_processes() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name))
      return std::max(1, static_cast<int>(std::strtol(value, nullptr, 10)));
  }
  return 1;
}

}  // namespace asr

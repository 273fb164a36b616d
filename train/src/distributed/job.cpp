#include "asr/train/job.h"

#include <algorithm>
#include <cstdlib>

#include "asr/core/check.h"
#include "asr/train/train.h"
#include "distributed/replica_thread.h"
#include "distributed/shared_memory.h"

namespace asr {
namespace {

void run_threads(const FailurePolicy& policy, std::span<Context* const> contexts, ReplicaBody body) {
  const int size = static_cast<int>(contexts.size());
  std::vector<std::string> places(size);
  std::ranges::transform(contexts, places.begin(),
                         [](const Context* ctx) { return to_string(ctx->device()); });
  FailureMonitor monitor(std::move(places), policy.timeout_seconds);
  SharedMemoryCommunicator::Hub hub;

  const auto run = [&](int rank) {
    SharedMemoryCommunicator host(hub, monitor, rank, size);
    run_replica_thread([&]() -> Context& { return *contexts[rank]; }, host, monitor, true, body);
  };
  std::vector<std::future<void>> threads(size);
  try {
    for (int rank = 0; rank < size; ++rank) threads[rank] = std::async(std::launch::async, run, rank);
  } catch (const std::system_error& error) {
    monitor.trigger();
    fail({ErrorKind::io, "towers"}, "could not start {} threads ({}); use fewer towers", size, error.what());
  }

  const bool ended = watch_replicas(threads, monitor, [] {});
  if (!monitor.triggered()) return;
  const Error error = monitor.diagnosis();
  if (!ended) policy.abort(error);
  throw Error(error);
}

}  // namespace

void run_local_job(const FailurePolicy& policy, OpenContexts open, ReplicaBody body) {
  if (const std::vector<Context*> contexts = open({}); contexts.size() > 1) {
    run_threads(policy, contexts, body);
  } else {
    SingleProcess peers;
    body(*contexts.at(0), peers);
  }
}

void rehearse_nccl(Context& ctx) {
  constexpr double timeout_seconds = 30;
  FailureMonitor monitor({to_string(ctx.device())}, timeout_seconds);
  SingleProcess host;
  // Opening the communicator already tests an all-reduce, so the replica's body is empty.
  run_replica_thread([&]() -> Context& { return ctx; }, host, monitor, false, [](Context&, Communicator&) {});
  if (monitor.triggered()) throw monitor.diagnosis();
}

// mpirun can run inside a Slurm job, so its variables take precedence over Slurm's.
int launched_processes() {
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const char* value = std::getenv(name))
      return std::max(1, static_cast<int>(std::strtol(value, nullptr, 10)));
  }
  return 1;
}

}  // namespace asr

#include "distributed/replica_thread.h"

#include <algorithm>
#include <thread>

#include "asr/core/check.h"
#include "asr/core/stopwatch.h"

namespace asr {
namespace {

void require_one_kind_of_device(const Context& ctx, Communicator& host, const FailureMonitor& monitor) {
  const std::vector<Device> devices = host.all_gather_values(ctx.device());
  for (int rank = 1; rank < host.size(); ++rank) {
    require(
        devices[rank].kind == devices[0].kind, {ErrorKind::device, "device"},
        "{} is on {}, but {} on {}; ask for the CPU everywhere, or for cuda to learn why a GPU is missing",
        monitor.name_of(rank), to_string(devices[rank]), monitor.name_of(0), to_string(devices[0]));
  }
}

Error as_error(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  if (dynamic_cast<const std::bad_alloc*>(&exception) != nullptr)
    return {ErrorKind::out_of_memory, "out of host memory"};
  return Error(exception.what());
}

}  // namespace

void run_replica_thread(FunctionRef<Context&()> open, Communicator& host, FailureMonitor& monitor,
                        bool shares_process, ReplicaBody body) {
  // This is destroyed after the status has been reported, because aborting NCCL can itself hang.
  std::unique_ptr<Communicator> gpus;
  try {
    Context& ctx = open();
    try {
      require_one_kind_of_device(ctx, host, monitor);
      if (ctx.device().kind == Device::Kind::cuda)
        gpus = make_nccl_communicator(ctx, host, monitor, shares_process);
      Communicator& peers = gpus ? *gpus : host;
      peers.open();
      body(ctx, peers);
      peers.close();
      monitor.set_status(host.rank(), {.failed = false});
    } catch (const PeerUnreachable& link) {
      monitor.trigger();
      ctx.synchronize();  // If this replica's own GPU hangs, it blocks here and is blamed as unresponsive.
      monitor.set_status(host.rank(), {.failed = false, .error = link});
    }
  } catch (const std::exception& error) {
    monitor.set_status(host.rank(), {.failed = true, .error = as_error(error)});
    monitor.trigger();
  }
}

bool watch_replicas(std::span<const std::future<void>> threads, FailureMonitor& monitor,
                    FunctionRef<void()> poll) {
  const auto has_ended = [](const std::future<void>& thread) {
    return thread.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  for (Stopwatch since_triggered;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    const bool ended = std::ranges::all_of(threads, has_ended);
    poll();
    if (!monitor.triggered()) {
      if (ended) return true;
      monitor.trigger_if_all_are_idle();
      since_triggered.lap();
    } else if ((ended && monitor.has_all_statuses()) || since_triggered.seconds() > monitor.grace_seconds()) {
      return ended;
    }
  }
}

}  // namespace asr

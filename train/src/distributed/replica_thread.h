#pragma once

// The code that runs on each replica's thread, and the watchdog that runs on the main thread.

#include <future>
#include <span>

#include "asr/train/job.h"
#include "distributed/failure_monitor.h"

namespace asr {

/// Runs `body`, with NCCL if the context is a GPU's, then reports the outcome to the monitor. `host` connects
/// the replicas through host memory or MPI. `open` returns the context, and its errors are reported too.
void run_replica_thread(FunctionRef<Context&()> open, Communicator& host, FailureMonitor& monitor,
                        bool shares_process, ReplicaBody body);

/// Calls `poll` every few milliseconds, until this process's replica threads have ended or the monitor's
/// grace period is over. It triggers the monitor if all replicas hang. Returns true if the threads have
/// ended.
bool watch_replicas(std::span<const std::future<void>> threads, FailureMonitor& monitor,
                    FunctionRef<void()> poll);

/// Returns a communicator that uses NCCL for all-reduce, and `host` for everything else.
std::unique_ptr<Communicator> make_nccl_communicator(Context& ctx, Communicator& host,
                                                     FailureMonitor& monitor, bool shares_process);

}  // namespace asr

#pragma once

// The life of one tower's thread, and the watch that the main thread keeps over it.

#include <future>
#include <span>

#include "asr/train/job.h"
#include "towers/inquest.h"

namespace asr {

/// Runs `body`, over NCCL if the context is a GPU's, then tells the inquest how it went. `host` links the
/// towers' threads. `open` gives the context; it may throw too.
void run_tower(FunctionRef<Context&()> open, Communicator& host, Inquest& inquest, bool shares_process,
               TowerBody body);

/// Calls `tend` every few milliseconds, until this process's towers have ended or the inquest is over. Opens
/// that if none of them is heard from for the timeout. Returns whether they have ended.
bool watch(std::span<const std::future<void>> towers, Inquest& inquest, FunctionRef<void()> tend);

/// The whole of `run_job` for a process that is one of `processes`.
void run_launched(const JobOptions& options, int processes, OpenTowers open, TowerBody body);

/// Sums with NCCL, and does the rest through `host`.
std::unique_ptr<Communicator> make_nccl_communicator(Context& ctx, Communicator& host, Inquest& inquest,
                                                     bool shares_process);

}  // namespace asr

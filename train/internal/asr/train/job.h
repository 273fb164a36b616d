#pragma once

// A job is a set of data-parallel replicas ("towers"). Each replica is a thread with its own context. Either
// all run in this process, or one runs in each of the processes that mpirun or Slurm has started.

#include <functional>
#include <string>
#include <vector>

#include "asr/core/error.h"
#include "asr/core/function_ref.h"
#include "asr/train/communicator.h"

namespace asr {

/// This process's position in a job of several processes.
struct RankInfo {
  int rank = 0;
  int processes = 1;
  int local_rank = 0;       ///< This process's rank among the processes on its machine.
  int local_processes = 1;  ///< The number of the job's processes on this machine.
  int core_sharers = 1;     ///< Local processes whose CPU affinity overlaps this one's, itself included.
  /// Each rank's host and process ID, such as "node7, process 4242". Empty in a job of one process.
  std::vector<std::string> places;
};

struct FailurePolicy {
  /// The longest time that a replica waits for the others. The job then ends within 10 seconds.
  double timeout_seconds = 600;
  /// Receives an error that cannot be thrown, because a thread hangs or other processes must be stopped. It
  /// should print the error and end the process.
  std::function<void(const Error&)> abort;
};

/// Returns a context for each replica of this process. In a job of several processes, it returns just one.
using OpenContexts = FunctionRef<std::vector<Context*>(const RankInfo&)>;
using ReplicaBody = FunctionRef<void(Context&, Communicator&)>;

/// Runs `body` on every replica, within this process. If one replica fails or hangs, all of them end, and the
/// error names its rank.
void run_local_job(const FailurePolicy& policy, OpenContexts open, ReplicaBody body);

/// All use of MPI goes through these pointers, so that a program that never asks for them links without MPI.
struct Launcher {
  /// Like `run_local_job`, for a process that is one of `processes`.
  void (*run_job)(const FailurePolicy& policy, int processes, OpenContexts open, ReplicaBody body);
  /// Ends this process, and any other processes of its job, with status 1. It does not return.
  void (*abort_job)();
};

/// Returns the name and version of this build's MPI library, or an empty string if it has none.
std::string mpi_library();
/// Returns why NCCL is unavailable and how to get it, or an empty string if it is available.
std::string nccl_fault();
/// Makes all the NCCL calls of a job on one GPU, as the only rank. The all-reduce is then just a copy on that
/// GPU. Throws if a call fails.
void rehearse_nccl(Context& ctx);

}  // namespace asr

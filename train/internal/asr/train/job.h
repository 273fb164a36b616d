#pragma once

// A job is a set of towers, each a thread with its own context: all in this process, or one in each of the
// processes that mpirun or Slurm has started.

#include <functional>
#include <string>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/train/communicator.h"

namespace asr {

/// This process's place in its job.
struct Seat {
  int process = 0;
  int processes = 1;
  int on_machine = 0;  ///< Its rank among the `machine_processes` of its machine.
  int machine_processes = 1;
  int core_sharers = 1;             ///< Those of them that may run on its cores, itself included.
  std::vector<std::string> places;  ///< Of each process, if there are several: "node7, process 4242".
};

struct JobOptions {
  /// The longest that a tower waits for the others. The job then ends within 10 seconds.
  double timeout_seconds = 600;
  /// Given the cause of a failure that cannot be thrown: a thread will not end, or other processes must be
  /// stopped. It should print that, and call `abort_job`.
  std::function<void(std::string_view cause)> abandon;
};

/// Gives a context for each of this process's towers; just one, if there are other processes.
using OpenTowers = FunctionRef<std::vector<Context*>(const Seat&)>;
using TowerBody = FunctionRef<void(Context&, Communicator&)>;

/// Runs `body` on every tower. If one fails or stalls, all end, and the cause names its rank.
void run_job(const JobOptions& options, OpenTowers open, TowerBody body);

/// Ends this process, and any others of its job, with status 1.
[[noreturn]] void abort_job();

/// How many processes a launcher has started, by the variables that it sets; 1 without one.
int launched_processes();

/// The name and version of this build's MPI library, or nothing.
std::string mpi_library();
/// Why towers cannot use several GPUs, and the cure; or nothing.
std::string nccl_fault();
/// Takes a GPU through all the NCCL calls of a job, as its only rank, whose sum is just a copy within
/// the card. Throws if that fails.
void rehearse_nccl(Context& ctx);

}  // namespace asr

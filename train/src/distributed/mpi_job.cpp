#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "asr/core/check.h"
#include "asr/core/process.h"
#include "asr/train/train.h"
#include "distributed/mpi_communicator.h"
#include "distributed/mpi_failure_relay.h"
#include "distributed/replica_thread.h"

namespace asr {
namespace {

// Puts a timeout on MPI calls that have no non-blocking form. The error cannot say which rank is missing.
void within_timeout(const FailurePolicy& policy, std::string_view what, std::string_view hint,
                    FunctionRef<void()> blocking) {
  std::future<void> watchdog;
  std::promise<void> done;  // Destroying this, on return or on an exception, releases the watchdog.
  watchdog = std::async(std::launch::async, [&, ended = done.get_future()] {
    if (ended.wait_for(std::chrono::duration<double>(policy.timeout_seconds)) == std::future_status::ready)
      return;
    policy.abort({ErrorKind::network,
                  fmt::format("the ranks did not all {} within {:g} s", what, policy.timeout_seconds),
                  std::string(hint)});
  });
  blocking();
}

void start_mpi(int processes) {
  int threading = MPI_THREAD_SINGLE;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  require(threading >= MPI_THREAD_SERIALIZED, ErrorKind::unsupported,
          "{} cannot be called from threads; build with Open MPI", mpi_library());
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size == processes, ErrorKind::network,
          "the launcher has started {} processes, but {} joins {}; give srun --mpi=pmix, or use that "
          "library's own mpirun. In an interactive Slurm shell, unset SLURM_STEP_NUM_TASKS to train alone",
          processes, mpi_library(), size);
}

RankInfo find_rank_info() {
  RankInfo info;
  MPI_Comm_rank(MPI_COMM_WORLD, &info.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &info.processes);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, info.rank, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &info.local_rank);
  MPI_Comm_size(machine, &info.local_processes);

  const CoreSet own = allowed_cores();
  std::vector<CoreSet> masks(info.local_processes);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, machine);
  MPI_Comm_free(&machine);
  const auto overlaps = [&](const CoreSet& mask) { return (mask & own).any(); };
  info.core_sharers = std::max(1, static_cast<int>(std::ranges::count_if(masks, overlaps)));
  return info;
}

// Returns each rank's host and process ID, such as "node7, process 4242".
std::vector<std::string> find_places(int processes) {
  struct Place {
    std::array<char, 256> host;
    int process;
  };
  Place own{{}, process_id()};
  host_name().copy(own.host.data(), own.host.size() - 1);
  std::vector<Place> all(processes);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
  std::vector<std::string> places(processes);
  std::ranges::transform(all, places.begin(), [](const Place& place) {
    return fmt::format("{}, process {}", place.host.data(), place.process);
  });
  return places;
}

void run_rank(const FailurePolicy& policy, const RankInfo& info, MPI_Comm spare, OpenContexts open,
              ReplicaBody body) {
  std::mutex calls;
  FailureMonitor monitor(info.places, policy.timeout_seconds);
  MpiFailureRelay relay(calls, monitor, info.rank, info.processes);
  MpiCommunicator host(calls, monitor, spare, info.rank, info.processes);
  const std::future<void> replica = std::async(std::launch::async, [&] {
    run_replica_thread([&]() -> Context& { return *open(info).at(0); }, host, monitor, false, body);
  });
  watch_replicas({&replica, 1}, monitor, [&] {
    host.poll();
    relay.poll();
  });
  if (!monitor.triggered()) return;

  const Error error = monitor.diagnosis();
  if (relay.claim_report()) policy.abort(error);
  std::_Exit(1);  // MPI cannot be finalised while requests are pending.
}

void run_mpi_job(const FailurePolicy& policy, int processes, OpenContexts open, ReplicaBody body) {
  RankInfo info;
  MPI_Comm spare = MPI_COMM_NULL;
  within_timeout(policy, "start",
                 "see the launcher's log, or in an interactive Slurm shell, unset SLURM_STEP_NUM_TASKS", [&] {
                   start_mpi(processes);
                   info = find_rank_info();
                   info.places = find_places(processes);
                   MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
                   MPI_Comm_dup(MPI_COMM_WORLD, &spare);
                 });
  run_rank(policy, info, spare, open, body);
  within_timeout(policy, "end", "the run's files are complete", [] { MPI_Finalize(); });
}

[[noreturn]] void abort_mpi_job() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  kill_process_after(1);  // A hung MPI library can block even in MPI_Abort.
  if (started != 0 && ended == 0) MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

}  // namespace

const Launcher* mpi_launcher() {
  static constexpr Launcher launcher{run_mpi_job, abort_mpi_job};
  return &launcher;
}

std::string mpi_library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return std::string(whole.substr(0, whole.find_first_of(",\n")));
}

}  // namespace asr

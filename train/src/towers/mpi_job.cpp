#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "asr/core/check.h"
#include "asr/core/process.h"
#include "towers/mpi_communicator.h"
#include "towers/mpi_inquest.h"
#include "towers/tower.h"

namespace asr {
namespace {

// For the calls of MPI that have no form which can be polled. A rank that is missing cannot be named here.
void within_timeout(const JobOptions& options, std::string_view what, std::string_view cure,
                    FunctionRef<void()> blocking) {
  std::future<void> watchdog;
  std::promise<void> done;  // its end, however that comes, releases the watchdog
  watchdog = std::async(std::launch::async, [&, ended = done.get_future()] {
    if (ended.wait_for(std::chrono::duration<double>(options.timeout_seconds)) == std::future_status::ready)
      return;
    options.abandon(
        fmt::format("the ranks did not all {} within {:g} s; {}", what, options.timeout_seconds, cure));
  });
  blocking();
}

void start_mpi(int processes) {
  int threading = MPI_THREAD_SINGLE;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
  require(threading >= MPI_THREAD_SERIALIZED, "{} cannot be called from threads; build with Open MPI",
          mpi_library());
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  require(size == processes,
          "the launcher has started {} processes, but {} joins {}; give srun --mpi=pmix, or use that "
          "library's own mpirun. In an interactive Slurm shell, unset SLURM_STEP_NUM_TASKS to train alone",
          processes, mpi_library(), size);
}

Seat find_seat() {
  Seat seat;
  MPI_Comm_rank(MPI_COMM_WORLD, &seat.process);
  MPI_Comm_size(MPI_COMM_WORLD, &seat.processes);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, seat.process, MPI_INFO_NULL, &machine);
  MPI_Comm_rank(machine, &seat.on_machine);
  MPI_Comm_size(machine, &seat.machine_processes);

  const CoreSet own = allowed_cores();
  std::vector<CoreSet> masks(seat.machine_processes);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, machine);
  MPI_Comm_free(&machine);
  const auto overlaps = [&](const CoreSet& mask) { return (mask & own).any(); };
  seat.core_sharers = std::max(1, static_cast<int>(std::ranges::count_if(masks, overlaps)));
  return seat;
}

// "node7, process 4242".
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

void run_seated(const JobOptions& options, const Seat& seat, MPI_Comm spare, OpenTowers open,
                TowerBody body) {
  std::mutex calls;
  Inquest inquest(seat.places, options.timeout_seconds);
  InquestRelay relay(calls, inquest, seat.process, seat.processes);
  MpiCommunicator host(calls, inquest, spare, seat.process, seat.processes);
  const std::future<void> tower = std::async(std::launch::async, [&] {
    run_tower([&]() -> Context& { return *open(seat).at(0); }, host, inquest, false, body);
  });
  watch({&tower, 1}, inquest, [&] {
    host.poll();
    relay.poll();
  });
  if (!inquest.opened()) return;

  const std::string verdict = inquest.verdict();
  if (relay.claim_verdict()) options.abandon(verdict);
  std::_Exit(1);  // requests are pending, so MPI cannot be finalised
}

}  // namespace

void run_launched(const JobOptions& options, int processes, OpenTowers open, TowerBody body) {
  Seat seat;
  MPI_Comm spare = MPI_COMM_NULL;
  within_timeout(options, "start",
                 "see the launcher's log, or in an interactive Slurm shell, unset SLURM_STEP_NUM_TASKS", [&] {
                   start_mpi(processes);
                   seat = find_seat();
                   seat.places = find_places(processes);
                   MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
                   MPI_Comm_dup(MPI_COMM_WORLD, &spare);
                 });
  run_seated(options, seat, spare, open, body);
  within_timeout(options, "end", "the run's files are complete", [] { MPI_Finalize(); });
}

void abort_job() {
  int started = 0;
  int ended = 0;
  MPI_Initialized(&started);
  MPI_Finalized(&ended);
  kill_process_after(1);  // a library that has stalled may not even abort
  if (started != 0 && ended == 0) MPI_Abort(MPI_COMM_WORLD, 1);
  std::_Exit(1);
}

std::string mpi_library() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return std::string(whole.substr(0, whole.find_first_of(",\n")));
}

}  // namespace asr

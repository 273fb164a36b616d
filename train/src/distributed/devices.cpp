#include "distributed/devices.h"

#include <algorithm>
#include <cstdlib>
#include <deque>

#include "asr/core/check.h"
#include "asr/core/cores.h"
#include "asr/core/gpus.h"
#include "asr/inference/device_choice.h"
#include "asr/kernels/back_end.h"

namespace asr {
namespace {

struct ReplicaDevices {
  std::vector<Device> devices;  // The device of each replica in this process.
  std::string reason;
};

// Sets `obstacle` to the reason why the last unusable GPU was left out, or why none is visible.
std::vector<Device> working_gpus(std::string& obstacle) {
  obstacle = survey_gpus().fault;
  std::vector<Device> gpus = visible_gpus();
  std::erase_if(gpus, [&](Device gpu) {
    try {
      Context trial(gpu);
      kernels::start_back_end(trial);
      return false;
    } catch (const Error& error) {
      obstacle = fmt::format("{} is unusable: {}", to_string(gpu), error.what());
      return true;
    }
  });
  return gpus;
}

// This works whether the launcher shows each rank only its own GPU, or shows every rank all of them.
ReplicaDevices choose_for_rank(const JobOptions& job, const RankInfo& info) {
  ReplicaDevices choice{job.devices, "as asked"};
  if (choice.devices.empty()) choice = {visible_gpus(), "a visible GPU for each rank"};
  if (choice.devices.empty()) choice = {{Device::cpu()}, survey_gpus().fault};
  const Index count = std::ssize(choice.devices);
  if (count > info.local_processes)
    choice.reason += fmt::format("; to use all {} GPUs of a machine, start as many ranks on it", count);
  return {{choice.devices[info.local_rank % count]}, choice.reason};
}

ReplicaDevices choose_for_machine(const JobOptions& job) {
  ReplicaDevices choice{job.devices, "as asked"};
  if (choice.devices.empty()) {
    std::string obstacle;
    choice.devices = working_gpus(obstacle);
    if (choice.devices.size() > 1 && !job.towers && !nccl_fault().empty())
      return {{choice.devices.front()}, "one GPU only: " + nccl_fault()};
    choice.reason = obstacle;
    if (obstacle.empty()) choice.reason = job.towers ? "the first visible GPUs" : "every visible GPU";
    if (choice.devices.empty()) choice.devices = {Device::cpu()};
  }
  const Index count = std::ssize(choice.devices);
  const Index replicas = job.towers.value_or(count);
  require(choice.devices.front() == Device::cpu() || replicas <= count || survey_gpus().count == 0,
          {ErrorKind::device, "towers"},
          "{} towers need as many GPUs, but there {} {} to use; train on the CPU, or use fewer towers",
          replicas, count == 1 ? "is" : "are", count);
  choice.devices.resize(replicas, choice.devices.front());
  return choice;
}

// Divides the machine's cores, and on the CPU its memory, among the replicas that share them.
ContextOptions share_of_machine(ContextOptions options, const RankInfo& info, const ReplicaDevices& choice) {
  const int replicas = static_cast<int>(choice.devices.size());
  // OMP_NUM_THREADS already gives the number of threads for each process.
  const int sharers = std::getenv("OMP_NUM_THREADS") != nullptr ? 1 : info.core_sharers;
  const int threads = options.threads > 0 ? options.threads : usable_cores() / sharers;
  options.threads = std::max(1, threads / replicas);
  if (choice.devices.front() == Device::cpu()) options.memory_fraction /= replicas * info.local_processes;
  return options;
}

void announce(Context& ctx, Communicator& peers, const RankInfo& info, const std::string& reason,
              TrainingObserver& observer) {
  const std::vector<std::string> devices = peers.all_gather(kernels::describe(ctx));
  if (!peers.is_leader()) return;
  if (peers.size() == 1) {
    observer.note(fmt::format("device: {} ({})", devices.front(), reason));
    return;
  }
  observer.note(fmt::format("device: {} towers, joined by {} ({})", peers.size(), peers.transport(), reason));
  for (int rank = 0; rank < peers.size(); ++rank) {
    observer.note(fmt::format("rank {}{}: {}", rank,
                              info.places.empty() ? "" : " (" + info.places[rank] + ")", devices[rank]));
  }
}

ChosenDevice open_one_device(const JobOptions& job) {
  if (job.devices.empty()) return open_best_device(job.context);
  return {std::make_unique<Context>(job.devices.front(), job.context),
          job.devices.size() == 1 ? "as asked" : "the first of those asked for"};
}

}  // namespace

int process_count(const JobOptions& job) { return job.launcher != nullptr ? launched_processes() : 1; }

void run_on_devices(const JobOptions& job, TrainingObserver& observer, ReplicaBody body) {
  const int processes = process_count(job);
  const Index offered = job.devices.empty() ? survey_gpus().count : std::ssize(job.devices);
  if (processes == 1 && job.towers.value_or(offered) <= 1) {
    const ChosenDevice chosen = open_one_device(job);
    SingleProcess peers;
    announce(*chosen.ctx, peers, {}, chosen.reason, observer);
    body(*chosen.ctx, peers);
    return;
  }

  RankInfo own_info;
  ReplicaDevices choice;
  std::deque<Context> contexts;
  const auto open = [&](const RankInfo& info) {
    own_info = info;
    choice = processes > 1 ? choose_for_rank(job, info) : choose_for_machine(job);
    std::vector<Context*> opened;
    opened.reserve(choice.devices.size());
    for (const Device device : choice.devices)
      opened.push_back(&contexts.emplace_back(device, share_of_machine(job.context, info, choice)));
    return opened;
  };
  const auto announce_and_run = [&](Context& ctx, Communicator& peers) {
    announce(ctx, peers, own_info, choice.reason, observer);
    body(ctx, peers);
  };
  const auto abort = [&](const Error& error) {
    observer.aborting(error);
    if (job.launcher != nullptr) job.launcher->abort_job();
  };
  if (processes > 1) {
    job.launcher->run_job({job.tower_timeout, abort}, processes, open, announce_and_run);
  } else {
    run_local_job({job.tower_timeout, abort}, open, announce_and_run);
  }
}

}  // namespace asr

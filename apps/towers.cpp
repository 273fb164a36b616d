#include "towers.h"

#include <iostream>

#include "asr/core/check.h"
#include "asr/core/cores.h"
#include "asr/core/gpus.h"
#include "asr/core/terminal.h"
#include "asr/kernels/back_end.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

// The obstacle is that of the last one left out.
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

void announce(Context& ctx, Communicator& peers, const Seat& seat, const std::string& why) {
  const std::vector<std::string> devices = peers.gather(kernels::describe(ctx));
  if (!peers.leads()) return;
  if (peers.size() == 1) {
    print_note(fmt::format("device: {} ({})", devices.front(), why));
    return;
  }
  print_note(fmt::format("device: {} towers, joined by {} ({})", peers.size(), peers.medium(), why));
  for (int rank = 0; rank < peers.size(); ++rank) {
    print_note(fmt::format("rank {}{}: {}", rank, seat.places.empty() ? "" : " (" + seat.places[rank] + ")",
                           devices[rank]));
  }
}

[[noreturn]] void abandon(std::string_view cause) {
  if (stderr_is_terminal()) std::cerr << '\n';  // a stalled leader leaves its bar standing
  print_error(cause);
  abort_job();
}

}  // namespace

void TowerOptions::define(Options& options) {
  compute_.define(options);
  options.count("--towers", towers_, 1, 4096,
                "Copies of the model that share each batch (default: one for each GPU or MPI rank)");
  options.positive("--tower-timeout", timeout_seconds_, 1e6,
                   "Seconds to wait for a tower before the job is ended (default: 600)");
}

// A launcher may show each rank one GPU of its own, or show all of them to every rank.
TowerOptions::Choice TowerOptions::choose_for_rank(const Seat& seat) const {
  Choice choice{compute_.named_devices(), "as asked"};
  if (choice.devices.empty()) choice = {visible_gpus(), "a visible GPU for each rank"};
  if (choice.devices.empty()) choice = {{Device::cpu()}, survey_gpus().fault};
  const Index count = std::ssize(choice.devices);
  if (count > seat.machine_processes)
    choice.why += fmt::format("; to use all {} GPUs of a machine, start as many ranks on it", count);
  return {{choice.devices[seat.on_machine % count]}, choice.why};
}

TowerOptions::Choice TowerOptions::choose_for_machine() const {
  Choice choice{compute_.named_devices(), "as asked"};
  if (choice.devices.empty()) {
    std::string obstacle;
    choice.devices = working_gpus(obstacle);
    if (choice.devices.size() > 1 && !towers_ && !nccl_fault().empty())
      return {{choice.devices.front()}, "one GPU only: " + nccl_fault()};
    choice.why = obstacle;
    if (obstacle.empty()) choice.why = towers_ ? "the first visible GPUs" : "every visible GPU";
    if (choice.devices.empty()) choice.devices = {Device::cpu()};
  }
  const Index count = std::ssize(choice.devices);
  require(choice.devices.front() == Device::cpu() || towers_.value_or(0) <= count || survey_gpus().count == 0,
          "--towers {} needs as many GPUs, but there {} {} to use; lower it, or give --device cpu",
          towers_.value_or(0), count == 1 ? "is" : "are", count);
  choice.devices.resize(towers_.value_or(count), choice.devices.front());
  return choice;
}

ContextOptions TowerOptions::share_of_machine(const Seat& seat, const Choice& choice) const {
  ContextOptions options = compute_.context_options();
  const int towers = static_cast<int>(choice.devices.size());
  const int sharers =
      std::getenv("OMP_NUM_THREADS") != nullptr ? 1 : seat.core_sharers;  // it is for each process
  const int threads = options.threads > 0 ? options.threads : usable_cores() / sharers;
  options.threads = std::max(1, threads / towers);
  if (choice.devices.front() == Device::cpu()) options.memory_fraction /= towers * seat.machine_processes;
  return options;
}

std::unique_ptr<Context> TowerOptions::run(TowerBody body) const {
  const int processes = launched_processes();
  if (processes > 1 && towers_.value_or(processes) != processes) {
    throw UsageError(
        fmt::format("each of the {} ranks that were launched is one tower; leave out --towers", processes));
  }
  const std::vector<Device> named = compute_.named_devices();
  const Index offered = named.empty() ? survey_gpus().count : std::ssize(named);
  if (processes == 1 && towers_.value_or(offered) <= 1) {
    std::unique_ptr<Context> ctx = compute_.open();
    Alone alone;
    body(*ctx, alone);
    return ctx;
  }

  Seat seat;
  Choice choice;
  std::vector<std::unique_ptr<Context>> contexts;
  const auto open = [&](const Seat& given) {
    seat = given;
    choice = processes > 1 ? choose_for_rank(seat) : choose_for_machine();
    std::vector<Context*> opened;
    opened.reserve(choice.devices.size());
    for (const Device device : choice.devices)
      opened.push_back(
          contexts.emplace_back(std::make_unique<Context>(device, share_of_machine(seat, choice))).get());
    return opened;
  };
  JobOptions options{.abandon = abandon};
  options.timeout_seconds = timeout_seconds_.value_or(options.timeout_seconds);
  run_job(options, open, [&](Context& ctx, Communicator& peers) {
    announce(ctx, peers, seat, choice.why);
    body(ctx, peers);
  });
  return seat.process == 0 ? std::move(contexts.front()) : nullptr;
}

}  // namespace asr::app

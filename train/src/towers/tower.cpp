#include "towers/tower.h"

#include <algorithm>
#include <thread>

#include "asr/core/check.h"
#include "asr/core/stopwatch.h"

namespace asr {
namespace {

void require_one_kind_of_device(const Context& ctx, Communicator& host, const Inquest& inquest) {
  const std::vector<Device> devices = host.gather_values(ctx.device());
  for (int rank = 1; rank < host.size(); ++rank) {
    require(devices[rank].kind == devices[0].kind,
            "{} is on {}, but {} on {}; give --device cpu, or --device cuda to learn why a GPU is missing",
            inquest.name_of(rank), to_string(devices[rank]), inquest.name_of(0), to_string(devices[0]));
  }
}

}  // namespace

void run_tower(FunctionRef<Context&()> open, Communicator& host, Inquest& inquest, bool shares_process,
               TowerBody body) {
  std::unique_ptr<Communicator> gpus;  // ends after the statement, since aborting NCCL can itself hang
  try {
    Context& ctx = open();
    try {
      require_one_kind_of_device(ctx, host, inquest);
      if (ctx.device().kind == Device::Kind::cuda)
        gpus = make_nccl_communicator(ctx, host, inquest, shares_process);
      Communicator& peers = gpus ? *gpus : host;
      peers.open();
      body(ctx, peers);
      peers.close();
      inquest.hear(host.rank(), {.failed = false});
    } catch (const CutOff& link) {
      inquest.open();
      ctx.synchronize();  // a tower whose own GPU hangs stays silent, and so is named
      inquest.hear(host.rank(), {.failed = false, .text = link.what()});
    }
  } catch (const std::exception& error) {
    const bool exhausted = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
    inquest.hear(host.rank(), {.failed = true, .text = exhausted ? "out of host memory" : error.what()});
    inquest.open();
  }
}

bool watch(std::span<const std::future<void>> towers, Inquest& inquest, FunctionRef<void()> tend) {
  const auto has_ended = [](const std::future<void>& tower) {
    return tower.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
  };
  for (Stopwatch since_opened;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    const bool ended = std::ranges::all_of(towers, has_ended);
    tend();
    if (!inquest.opened()) {
      if (ended) return true;
      inquest.open_if_all_are_still();
      since_opened.lap();
    } else if ((ended && inquest.heard_all()) || since_opened.seconds() > inquest.grace_seconds()) {
      return ended;
    }
  }
}

}  // namespace asr

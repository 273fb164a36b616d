#include "options/compute.h"

#include <fmt/format.h>

#include <algorithm>

#include <map>
#include <sstream>

#include "asr/core/error.h"
#include "asr/core/precision.h"
#include "asr/inference/device_choice.h"
#include "asr/kernels/back_end.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

// Parses a list such as "cuda:0,2". Returns no devices if it is not such a list.
std::vector<Device> parse_gpus(const std::string& list) {
  constexpr std::string_view prefix = "cuda:";
  if (!list.starts_with(prefix)) return {};
  std::vector<Device> gpus;
  std::istringstream numbers(list.substr(prefix.size()) + ",");
  for (std::string number; std::getline(numbers, number, ',');) {
    const std::optional<Device> gpu = parse_device(std::string(prefix) + number);
    if (!gpu || std::ranges::count(gpus, *gpu) > 0) return {};
    gpus.push_back(*gpu);
  }
  return gpus;
}

}  // namespace

void ComputeOptions::define(Options& parent) {
  Options options = parent.in_group("Hardware");
  options.text("--device", "auto|cpu|cuda[:0,1]", device_,
               "Device to run on; auto takes a GPU if one works, and cuda never falls back to the CPU "
               "(default: auto)");
  options.count("--threads", threads_, 1, 1024,
                "Number of CPU threads (default: OMP_NUM_THREADS if set, else one per core)");
  options.choice("--precision", precision_, precision_names(),
                 "Number format for matrix multiplication; bf16 is mixed precision, and int8 is for decoding "
                 "on the CPU");
  options.choice("--pool", pool_, {"grow", "preallocate", "unpooled"},
                 "How the tensor memory pool reserves memory");
  options.amount("--memory-limit", memory_limit_, memory_fraction_,
                 "Limit on tensor memory: a size such as 2G, or a share of the free memory such as 80%");
}

std::vector<Device> ComputeOptions::named_devices() const {
  if (device_ == "auto") return {};
  if (device_ == "cpu") return {Device::cpu()};
  if (device_ == "cuda") return visible_gpus(1);  // with no GPU, opening cuda:0 reports why
  std::vector<Device> gpus = parse_gpus(device_);
  if (gpus.empty()) {
    throw UsageError(fmt::format(
        "--device takes auto, cpu, cuda, or distinct GPUs such as cuda:0,2; not \"{}\"", device_));
  }
  return gpus;
}

ContextOptions ComputeOptions::context_options() const {
  const std::map<std::string, PoolPolicy> policies{{"grow", PoolPolicy::grow},
                                                   {"preallocate", PoolPolicy::preallocate},
                                                   {"unpooled", PoolPolicy::unpooled}};
  return {.pool = policies.at(pool_),
          .memory_limit = memory_limit_,
          .threads = static_cast<int>(threads_.value_or(0)),
          .precision = parse_precision(precision_),
          .memory_fraction = memory_fraction_};
}

std::unique_ptr<Context> ComputeOptions::open() const {
  const std::vector<Device> named = named_devices();
  ChosenDevice chosen = named.empty()
                            ? open_best_device(context_options())
                            : ChosenDevice{std::make_unique<Context>(named.front(), context_options()),
                                           named.size() == 1 ? "as asked" : "the first of those asked for"};
  print_note(fmt::format("device: {} ({})", kernels::describe(*chosen.ctx), chosen.reason));
  return std::move(chosen.ctx);
}

}  // namespace asr::app

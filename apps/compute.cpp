#include "compute.h"

#include <fmt/core.h>

#include "asr/kernels/launch.h"
#include "console.h"

namespace asr::app {

void ComputeOptions::define(Options& options) {
  options.text("--device", "auto|cpu|cuda[:N]", device_,
               "Where to compute; cuda never falls back (default: auto)");
  options.count("--threads", threads_, 1, 1024, "CPU threads (default: every core)");
  options.choice("--precision", precision_, {"auto", "f32", "bf16"}, "Of matrix products");
  options.choice("--pool", pool_, {"grow", "preallocate"}, "How tensor memory is reserved");
  options.bytes("--memory-limit", memory_limit_, "The most tensor memory, such as 2G");
}

std::unique_ptr<Context> ComputeOptions::open() const {
  const bool cuda = device_ == "cuda" || device_.starts_with("cuda:");
  if (!cuda && device_ != "auto" && device_ != "cpu") {
    throw UsageError(fmt::format("--device takes auto, cpu or cuda[:N], not \"{}\"", device_));
  }
  ContextOptions options{.pool = pool_ == "grow" ? PoolPolicy::grow : PoolPolicy::preallocate,
                         .memory_limit = memory_limit_,
                         .threads = static_cast<int>(threads_.value_or(0))};
  if (precision_ != "auto") options.precision = precision_ == "f32" ? Precision::f32 : Precision::bf16;

  auto ctx = std::make_unique<Context>(cuda ? Device::cuda() : Device::cpu(), options);
  print_note(fmt::format("device: {} ({})", kernels::describe(*ctx),
                         device_ == "auto" ? "this build has no CUDA back end" : "as asked"));
  return ctx;
}

}  // namespace asr::app

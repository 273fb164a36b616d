#include "compute.h"

#include <fmt/core.h>

#include <cstdlib>
#include <map>

#include "asr/core/error.h"
#include "asr/core/gpus.h"
#include "asr/kernels/back_end.h"
#include "console.h"

namespace asr::app {
namespace {

std::unique_ptr<Context> open_device(Device device, const ContextOptions& options, std::string_view why) {
  // cuDNN's LSTM repeats its results only with this, which cuBLAS reads when it starts.
  if (device.kind == Device::Kind::cuda) setenv("CUBLAS_WORKSPACE_CONFIG", ":4096:2", 0);
  auto ctx = std::make_unique<Context>(device, options);
  print_note(fmt::format("device: {} ({})", kernels::describe(*ctx), why));
  return ctx;
}

}  // namespace

void ComputeOptions::define(Options& options) {
  options.text("--device", "auto|cpu|cuda[:N]", device_,
               "Where to compute; cuda never falls back (default: auto)");
  options.count("--threads", threads_, 1, 1024, "CPU threads (default: every core)");
  options.choice("--precision", precision_, {"auto", "f32", "tf32", "bf16"}, "Of matrix products");
  options.choice("--pool", pool_, {"grow", "preallocate", "unpooled"}, "How tensor memory is reserved");
  options.amount("--memory-limit", memory_limit_, memory_fraction_,
                 "The most tensor memory: a size such as 2G, or a share of what is free, such as 80%");
}

std::unique_ptr<Context> ComputeOptions::open() const {
  const std::map<std::string, Precision> precisions{{"auto", Precision::automatic},
                                                    {"f32", Precision::f32},
                                                    {"tf32", Precision::tf32},
                                                    {"bf16", Precision::bf16}};
  const std::map<std::string, PoolPolicy> policies{{"grow", PoolPolicy::grow},
                                                   {"preallocate", PoolPolicy::preallocate},
                                                   {"unpooled", PoolPolicy::unpooled}};
  const ContextOptions options{.pool = policies.at(pool_),
                               .memory_limit = memory_limit_,
                               .threads = static_cast<int>(threads_.value_or(0)),
                               .precision = precisions.at(precision_),
                               .memory_fraction = memory_fraction_};
  if (const std::optional<Device> device = parse_device(device_))
    return open_device(*device, options, "as asked");
  if (device_ != "auto")
    throw UsageError(fmt::format("--device takes auto, cpu or cuda[:N], not \"{}\"", device_));

  std::string obstacle = survey_gpus().fault;
  try {
    if (obstacle.empty()) return open_device(Device::cuda(), options, "the first visible GPU");
  } catch (const OutOfMemory&) {
    throw;  // the limit is at fault, not the GPU
  } catch (const Error& error) {
    obstacle = fmt::format("the GPU is unusable: {}", error.what());
  }
  return open_device(Device::cpu(), options, obstacle);
}

}  // namespace asr::app

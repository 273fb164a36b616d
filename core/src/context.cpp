#include "asr/core/context.h"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "asr/core/check.h"
#include "asr/core/context_access.h"
#include "asr/core/control_group.h"
#include "asr/core/cores.h"
#include "asr/core/gpus.h"
#include "asr/core/pool.h"

namespace asr {
namespace {

constexpr std::size_t default_preallocation = std::size_t{2} << 30U;

}  // namespace

int usable_cores() {
  // omp_get_num_procs() is used instead of the affinity mask, because it stays correct after OMP_PROC_BIND
  // has pinned this thread to one core.
  int cores = std::min(omp_get_max_threads(), omp_get_thread_limit());
  if (std::getenv("OMP_NUM_THREADS") == nullptr) {
    cores = std::min(cores, omp_get_num_procs());
    if (const std::optional<double> quota = cgroup_cores())
      cores = std::min(cores, static_cast<int>(std::ceil(*quota)));
  }
  return std::max(cores, 1);
}

Context::Context(Device device, const ContextOptions& options)
    : device_(device), options_(options), threads_(options.threads == 0 ? usable_cores() : options.threads) {
  require(threads_ > 0, "a context cannot have {} threads", threads_);
  require(options.memory_fraction >= 0 && options.memory_fraction <= 1,
          "the memory fraction must be from 0 to 1, not {}", options.memory_fraction);
  const bool on_host = device.kind == Device::Kind::cpu;
  PoolLimit limit{options.memory_limit, options.memory_fraction};
  if (options.pool == PoolPolicy::preallocate && limit.bytes == 0 && limit.fraction == 0) {
    limit = on_host ? PoolLimit{.bytes = default_preallocation} : PoolLimit{.fraction = 1};
  }
  pool_ =
      std::make_shared<Pool>(on_host ? host_memory(threads_) : gpu_memory(device.index), options.pool, limit);
  // A GPU's back end calls `settle` later, once cuBLAS and cuDNN have allocated their memory.
  if (on_host) pool_->settle();
}

Context::~Context() = default;

void Context::synchronize() { pool_->memory().synchronize(); }

PoolStats Context::pool_stats() const { return pool_->stats(); }

std::size_t memory_capacity(Context& ctx) {
  const ContextOptions& options = ctx.options();
  std::size_t bytes = ContextAccess::pool(ctx).memory().figures().total;
  if (options.memory_fraction > 0)
    bytes = static_cast<std::size_t>(options.memory_fraction * static_cast<double>(bytes));
  return options.memory_limit > 0 ? std::min(bytes, options.memory_limit) : bytes;
}

}  // namespace asr

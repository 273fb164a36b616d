#include "asr/core/context.h"

#include <sched.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <thread>

#include "asr/core/check.h"
#include "asr/core/pool.h"

namespace asr {
namespace {

constexpr std::size_t default_preallocation = std::size_t{2} << 30U;

// The affinity mask, cut to a container's CPU quota: threads beyond that spend it spinning at barriers.
int usable_cores() {
  cpu_set_t mask;
  int cores = sched_getaffinity(0, sizeof mask, &mask) == 0
                  ? CPU_COUNT(&mask)
                  : static_cast<int>(std::thread::hardware_concurrency());
  double quota = 0;
  double period = 0;
  if (std::ifstream("/sys/fs/cgroup/cpu.max") >> quota >> period && period > 0) {
    cores = std::min(cores, static_cast<int>(std::ceil(quota / period)));
  }
  return std::max(cores, 1);
}

}  // namespace

Context::Context(Device device, const ContextOptions& options)
    : device_(device),
      threads_(options.threads == 0 ? usable_cores() : options.threads),
      precision_(options.precision) {
  require(device.kind == Device::Kind::cpu, "cannot use {}: this build has no CUDA back end; use the CPU",
          to_string(device));
  require(threads_ > 0, "a context cannot have {} threads", threads_);
  const bool unsized = options.pool == PoolPolicy::preallocate && options.memory_limit == 0;
  pool_ = std::make_shared<Pool>(host_memory(), options.pool,
                                 unsized ? default_preallocation : options.memory_limit);
}

Context::~Context() = default;

PoolStats Context::pool_stats() const { return pool_->stats(); }

}  // namespace asr

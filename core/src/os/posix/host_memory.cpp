#include <omp.h>
#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include "asr/core/control_group.h"
#include "asr/core/memory.h"

namespace asr {
namespace {

class HostMemory final : public Memory {
 public:
  explicit HostMemory(int threads) : threads_(threads) {}

  // The page cache counts as free memory, since Linux reclaims it on demand.
  MemoryFigures figures() override {
    MemoryFigures figures;
    std::ifstream report("/proc/meminfo");
    std::string key;
    for (std::size_t kib = 0; report >> key >> kib; report.ignore(64, '\n')) {
      if (key == "MemTotal:") figures.total = kib << 10U;
      if (key == "MemAvailable:") figures.free = kib << 10U;
    }
    const MemoryFigures allowed = cgroup_memory().value_or(figures);
    return {std::min(figures.free, allowed.free), std::min(figures.total, allowed.total)};
  }

  void* allocate(std::size_t bytes) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const bool huge = bytes >= huge_page;
    // Check the cgroup limit here. Linux would grant memory beyond it, and kill the process on first use.
    constexpr std::size_t kept_for_the_rest = std::size_t{64} << 20U;
    if (const auto allowed = huge ? cgroup_memory() : std::nullopt;
        allowed && bytes + kept_for_the_rest > allowed->free)
      return nullptr;
    void* data = nullptr;
    if (posix_memalign(&data, huge ? huge_page : alignment, bytes) != 0) return nullptr;
    // Huge pages reduce TLB misses in matrix multiplication.
    if (huge) madvise(data, bytes, MADV_HUGEPAGE);
    return data;
  }
  void release(void* data) override { std::free(data); }
  void commit(void* data, std::size_t bytes) override { zero(data, bytes); }

  void upload(void* device, const void* host, std::size_t bytes) override { copy(device, host, bytes); }
  void download(void* host, const void* device, std::size_t bytes) override { copy(host, device, bytes); }
  void copy(void* to, const void* from, std::size_t bytes) override {
    if (bytes > 0) std::memmove(to, from, bytes);
  }
  void zero(void* data, std::size_t bytes) override {
    constexpr std::size_t worth_sharing = std::size_t{256} << 10U;
    if (threads_ == 1 || bytes < worth_sharing || omp_in_parallel() != 0) {
      if (bytes > 0) std::memset(data, 0, bytes);
      return;
    }
    // Split the block into the same equal ranges as the CPU kernels do, so that each range lands in the cache
    // of the core that will add to it next.
#pragma omp parallel for schedule(static, 1) num_threads(threads_)
    for (int part = 0; part < threads_; ++part) {
      const std::size_t begin = bytes * part / threads_;
      std::memset(static_cast<std::byte*>(data) + begin, 0, (bytes * (part + 1) / threads_) - begin);
    }
  }

 private:
  int threads_;
};

}  // namespace

std::unique_ptr<Memory> host_memory(int threads) { return std::make_unique<HostMemory>(threads); }

}  // namespace asr

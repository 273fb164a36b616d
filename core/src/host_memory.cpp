#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <string>

#include "asr/core/memory.h"

namespace asr {
namespace {

class HostMemory final : public Memory {
 public:
  // Counts the page cache as free, since the kernel gives it up.
  MemoryFigures figures() override {
    MemoryFigures figures;
    std::ifstream report("/proc/meminfo");
    std::string key;
    for (std::size_t kib = 0; report >> key >> kib; report.ignore(64, '\n')) {
      if (key == "MemTotal:") figures.total = kib << 10U;
      if (key == "MemAvailable:") figures.free = kib << 10U;
    }
    return figures;
  }

  void* allocate(std::size_t bytes) override {
    constexpr std::size_t huge_page = std::size_t{2} << 20U;
    const bool huge = bytes >= huge_page;
    void* data = nullptr;
    if (posix_memalign(&data, huge ? huge_page : alignment, bytes) != 0) return nullptr;
    if (huge) madvise(data, bytes, MADV_HUGEPAGE);  // a hint: fewer TLB misses in products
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
    if (bytes > 0) std::memset(data, 0, bytes);
  }
};

}  // namespace

std::unique_ptr<Memory> host_memory() { return std::make_unique<HostMemory>(); }

}  // namespace asr

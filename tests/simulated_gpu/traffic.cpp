#include "simulated_gpu/traffic.h"

#include <algorithm>
#include <bitset>
#include <cstdint>
#include <unordered_map>
#include <utility>

#include "simulated_gpu/memory.h"

namespace asr::sim {
namespace {

// The bytes of device memory that one kernel has read, and that it has written.
class Touches {
 public:
  void add(bool is_write, const void* address, std::size_t bytes) {
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    Slot& slot = recent_[at / page_bytes % recent_.size()];
    if (slot.number != at / page_bytes)
      slot = {at / page_bytes, on_device(address) ? &pages_[at / page_bytes] : nullptr};
    if (slot.page == nullptr) return;
    // Only the part within this page is counted. An access that crosses pages would be misaligned, or a
    // struct copy.
    const std::size_t here = std::min(bytes, page_bytes - (at % page_bytes));
    for (std::size_t i = 0; i < here; ++i)
      (*slot.page)[(is_write ? page_bytes : 0) + (at % page_bytes) + i] = true;
  }

  std::size_t count() const {
    std::size_t total = 0;
    for (const auto& [number, page] : pages_) total += page.count();
    return total;
  }

 private:
  static constexpr std::size_t page_bytes = 4096;
  using Page = std::bitset<2 * page_bytes>;
  struct Slot {
    std::uintptr_t number = 0;
    Page* page = nullptr;  // null for the host's memory
  };

  std::unordered_map<std::uintptr_t, Page> pages_;
  std::vector<Slot> recent_ = std::vector<Slot>(4093);
};

TrafficAudit* audit = nullptr;
thread_local Touches* touches = nullptr;  // for the kernel that this thread is running

void record(bool is_write, const void* address, std::size_t bytes) {
  Touches* const own =
      std::exchange(touches, nullptr);  // avoids recursion, as container code may be instrumented too
  if (own != nullptr) own->add(is_write, address, bytes);
  touches = own;
}

}  // namespace

TrafficAudit::TrafficAudit() { audit = this; }
TrafficAudit::~TrafficAudit() { audit = nullptr; }

void TrafficAudit::observe(const char* kernel, double declared, const std::function<void()>& run) {
  if (audit == nullptr) {
    run();
    return;
  }
  Touches own;
  touches = &own;
  run();
  touches = nullptr;
  audit->kernels_.push_back({kernel, declared, static_cast<double>(own.count())});
}

void count_read(const void* address, std::size_t bytes) { record(false, address, bytes); }

}  // namespace asr::sim

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-non-const-parameter):
// the names and signatures are ThreadSanitizer's
extern "C" {

void __tsan_read_range(const void* address, std::size_t bytes) { asr::sim::count_read(address, bytes); }

void __tsan_write_range(const void* address, std::size_t bytes) { asr::sim::record(true, address, bytes); }

#define ASR_ACCESS_HOOKS(bytes)                                                       \
  void __tsan_read##bytes(const void* address) { __tsan_read_range(address, bytes); } \
  void __tsan_write##bytes(const void* address) { __tsan_write_range(address, bytes); }
ASR_ACCESS_HOOKS(1)
ASR_ACCESS_HOOKS(2)
ASR_ACCESS_HOOKS(4)
ASR_ACCESS_HOOKS(8)
ASR_ACCESS_HOOKS(16)

// The remaining hooks exist only for the host code that is compiled with the kernels.
void __tsan_init() {}
void __tsan_vptr_update(void** /*slot*/, void* /*table*/) {}
char __tsan_atomic8_load(const volatile char* word, int /*order*/) {
  return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}
int __tsan_atomic32_load(const volatile int* word, int /*order*/) {
  return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}
long __tsan_atomic64_load(const volatile long* word, int /*order*/) {
  return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}
int __tsan_atomic32_fetch_add(volatile int* word, int value, int /*order*/) {
  return __atomic_fetch_add(word, value, __ATOMIC_SEQ_CST);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming, readability-non-const-parameter)

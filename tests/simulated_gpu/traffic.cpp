#include "simulated_gpu/traffic.h"

#include <bitset>
#include <cstdint>
#include <unordered_map>

#include "simulated_gpu/memory.h"

namespace asr::sim {
namespace {

class TouchedBytes {
 public:
  void add(const void* address, std::size_t bytes) {
    for (auto at = reinterpret_cast<std::uintptr_t>(address); bytes > 0; --bytes, ++at) {
      if (at / page_bytes != latest_number_) {
        latest_number_ = at / page_bytes;
        latest_ = &pages_[latest_number_];
        latest_->address = address;
      }
      latest_->touched[at % page_bytes] = true;
    }
  }

  std::size_t count_on_device() const {
    std::size_t total = 0;
    for (const auto& [number, page] : pages_) total += on_device(page.address) ? page.touched.count() : 0;
    return total;
  }

 private:
  static constexpr std::size_t page_bytes = 4096;
  struct Page {
    const void* address;
    std::bitset<page_bytes> touched;
  };

  std::unordered_map<std::uintptr_t, Page> pages_;
  std::uintptr_t latest_number_ = 0;
  Page* latest_ = nullptr;
};

struct Touches {
  TouchedBytes read;
  TouchedBytes written;
};

TrafficAudit* audit = nullptr;
thread_local Touches* touches = nullptr;  // of the kernel that this thread is running

[[gnu::noinline]] void record(TouchedBytes Touches::* kind, const void* address, std::size_t bytes) {
  Touches* const own = touches;
  touches = nullptr;  // the containers' inline functions may be the instrumented copies
  (own->*kind).add(address, bytes);
  touches = own;
}

}  // namespace

TrafficAudit::TrafficAudit() { audit = this; }
TrafficAudit::~TrafficAudit() { audit = nullptr; }

void TrafficAudit::observe(const char* kernel, double declared, const std::function<void()>& run) {
  Touches own;
  if (audit != nullptr) touches = &own;
  run();
  touches = nullptr;
  if (audit == nullptr) return;
  const std::size_t counted = own.read.count_on_device() + own.written.count_on_device();
  audit->kernels_.push_back({kernel, declared, static_cast<double>(counted)});
}

void count_read(const void* address, std::size_t bytes) {
  if (touches != nullptr) record(&Touches::read, address, bytes);
}

}  // namespace asr::sim

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming, readability-non-const-parameter):
// the names and signatures are ThreadSanitizer's
extern "C" {

void __tsan_read_range(const void* address, std::size_t bytes) { asr::sim::count_read(address, bytes); }

void __tsan_write_range(const void* address, std::size_t bytes) {
  if (asr::sim::touches != nullptr) asr::sim::record(&asr::sim::Touches::written, address, bytes);
}

#define ASR_ACCESS_HOOKS(bytes)                                                       \
  void __tsan_read##bytes(const void* address) { __tsan_read_range(address, bytes); } \
  void __tsan_write##bytes(const void* address) { __tsan_write_range(address, bytes); }
ASR_ACCESS_HOOKS(1)
ASR_ACCESS_HOOKS(2)
ASR_ACCESS_HOOKS(4)
ASR_ACCESS_HOOKS(8)
ASR_ACCESS_HOOKS(16)

// The rest serve the host code beside the kernels.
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

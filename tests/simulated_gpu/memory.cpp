#include "simulated_gpu/memory.h"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <map>
#include <string>

#include "simulated_gpu/card.h"

namespace asr::sim {
namespace {

constexpr std::size_t alignment = 256;
constexpr std::size_t nan_file_bytes = 8 * mib;
constexpr unsigned char nan_byte = 0xFF;

std::size_t page() { return sysconf(_SC_PAGESIZE); }
std::size_t padded(std::size_t bytes, std::size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

// The layout of one allocation: guard page | margin | data | under 256 bytes of margin | guard page
struct Allocation {
  unsigned char* pages;
  std::size_t pages_bytes;
  unsigned char* data;
  std::size_t bytes;
  int card = current_card();

  template <class Visit>
  void for_each_margin(Visit visit) const {
    visit(pages, data - pages);
    visit(data + bytes, pages + pages_bytes - (data + bytes));
  }
};

struct Device {
  std::map<const unsigned char*, Allocation> allocations;  // keyed by the end of the second guard page
  std::map<int, std::size_t> used;                         // bytes in use on each GPU
  struct sigaction earlier_handler{};
};

thread_local bool running = false;

Device& device() {
  static Device state;
  return state;
}

const Allocation* find(const void* address) {
  const auto* byte = static_cast<const unsigned char*>(address);
  const auto found = device().allocations.upper_bound(byte);
  return found != device().allocations.end() && byte >= found->second.pages - page() ? &found->second
                                                                                     : nullptr;
}

void explain_segmentation_fault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  if (running) fault("overrun: queued work reached outside its card's memory, or into freed memory");
  if (find(info->si_addr) != nullptr) fault("the host touched device memory");
  sigaction(SIGSEGV, &device().earlier_handler, nullptr);
}

// A file full of NaN. Allocations are private mappings of it, so a large GPU costs only the pages that are
// written.
int nan_file() {
  static const int descriptor = [] {
    const int file = memfd_create("simulated GPU memory", MFD_CLOEXEC);
    const std::string nans(nan_file_bytes, static_cast<char>(nan_byte));
    demand(write(file, nans.data(), nans.size()) == std::ssize(nans), "cannot make device memory");
    return file;
  }();
  return descriptor;
}

// Installs the SIGSEGV handler. It runs at each allocation, because Catch2 installs its own handler for each
// test.
void catch_segmentation_faults() {
  struct sigaction handler{};
  handler.sa_sigaction = explain_segmentation_fault;
  handler.sa_flags = SA_SIGINFO;
  struct sigaction earlier{};
  sigaction(SIGSEGV, &handler, &earlier);
  if (earlier.sa_sigaction != explain_segmentation_fault) device().earlier_handler = earlier;
}

[[gnu::no_sanitize_address]] bool untouched(const unsigned char* margin, std::size_t bytes) {
  unsigned all = nan_byte;
  for (std::size_t i = 0; i < bytes; ++i) all &= margin[i];
  return all == nan_byte;
}

}  // namespace

std::size_t total_memory() { return card().memory_mib * mib; }

std::size_t free_memory() {
  const Exclusive lock;
  return total_memory() - std::min(total_memory(), device().used[current_card()] + (card().taken_mib * mib));
}

void* allocate(std::size_t bytes) {
  const Exclusive lock;
  if (bytes > free_memory()) return nullptr;
  catch_segmentation_faults();
  const std::size_t pages_bytes = padded(bytes, page());
  void* guarded = mmap(nullptr, pages_bytes + (2 * page()), PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  demand(guarded != MAP_FAILED, "cannot map device memory");
  unsigned char* pages = static_cast<unsigned char*>(guarded) + page();
  for (std::size_t done = 0; done < pages_bytes; done += nan_file_bytes) {
    demand(mmap(pages + done, std::min(nan_file_bytes, pages_bytes - done), PROT_NONE,
                MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, nan_file(), 0) != MAP_FAILED,
           "cannot map device memory");
  }
  const Allocation allocation{pages, pages_bytes, pages + pages_bytes - padded(bytes, alignment), bytes};
  allocation.for_each_margin([]([[maybe_unused]] void* margin, [[maybe_unused]] std::size_t size) {
    ASAN_POISON_MEMORY_REGION(margin, size);
  });
  device().allocations.emplace(pages + pages_bytes + page(), allocation);
  device().used[allocation.card] += bytes;
  return allocation.data;
}

void release(void* data) {
  const Exclusive lock;
  const Allocation* found = find(data);
  demand(found != nullptr && found->data == data, "freeing what is not a device allocation");
  const Allocation allocation = *found;
  allocation.for_each_margin([]([[maybe_unused]] void* margin, [[maybe_unused]] std::size_t size) {
    ASAN_UNPOISON_MEMORY_REGION(margin, size);
  });
  munmap(allocation.pages - page(), allocation.pages_bytes + (2 * page()));
  device().used[allocation.card] -= allocation.bytes;
  device().allocations.erase(allocation.pages + allocation.pages_bytes + page());
}

bool on_device(const void* address) {
  const Exclusive lock;
  return find(address) != nullptr;
}

int card_holding(const void* address) {
  const Exclusive lock;
  const Allocation* found = find(address);
  return found != nullptr ? found->card : -1;
}

void demand_on_device(const void* data, std::size_t bytes, const char* what) {
  if (bytes == 0) return;
  const Exclusive lock;
  const Allocation* found = find(data);
  if (found == nullptr) fault(std::string(what) + " is not in device memory");
  if (found->card != current_card()) fault(std::string(what) + " is in another card's memory");
  const auto* first = static_cast<const unsigned char*>(data);
  if (first < found->data || first + bytes > found->data + found->bytes)
    fault(std::string("overrun: ") + what + " leaves its allocation");
}

DeviceAccess::DeviceAccess(int card) : card_(card) {
  running = true;
  for (const auto& [end, allocation] : device().allocations) {
    if (allocation.card == card_) mprotect(allocation.pages, allocation.pages_bytes, PROT_READ | PROT_WRITE);
  }
}

DeviceAccess::~DeviceAccess() {
  for (const auto& [end, allocation] : device().allocations) {
    if (allocation.card != card_) continue;
    allocation.for_each_margin([](const unsigned char* margin, std::size_t size) {
      demand(untouched(margin, size), "overrun: queued work wrote just outside an allocation");
    });
    mprotect(allocation.pages, allocation.pages_bytes, PROT_NONE);
  }
  running = false;
}

}  // namespace asr::sim

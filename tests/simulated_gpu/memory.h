#pragma once

// Simulated device memory. It is finite, starts as NaN, lies between guard pages, and can be touched only by
// its own GPU's queued work. These functions act on the current GPU.

#include <cstddef>

namespace asr::sim {

constexpr std::size_t mib = std::size_t{1} << 20U;

std::size_t total_memory();
std::size_t free_memory();

/// Allocates device memory. Returns null if there is no room.
void* allocate(std::size_t bytes);
void release(void* data);

/// Whether the address is in any GPU's memory.
bool on_device(const void* address);
/// The GPU that holds the address, or -1 for host memory.
int card_holding(const void* address);
/// Aborts unless the bytes lie within one allocation. `what` names them in the message.
void demand_on_device(const void* data, std::size_t bytes, const char* what);

/// Makes a GPU's memory accessible within a scope. On exit, it checks every allocation's margins for
/// overruns.
class DeviceAccess {
 public:
  explicit DeviceAccess(int card);
  DeviceAccess(const DeviceAccess&) = delete;
  DeviceAccess& operator=(const DeviceAccess&) = delete;
  ~DeviceAccess();

 private:
  int card_;
};

}  // namespace asr::sim

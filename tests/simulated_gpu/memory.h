#pragma once

// Device memory is finite, starts as NaN, lies between guard pages, and can be touched only by its own
// card's queued work. These functions are about the current card.

#include <cstddef>

namespace asr::sim {

constexpr std::size_t mib = std::size_t{1} << 20U;

std::size_t total_memory();
std::size_t free_memory();

/// Null if there is no room.
void* allocate(std::size_t bytes);
void release(void* data);

/// Of any card.
bool on_device(const void* address);
/// -1 for the host.
int card_holding(const void* address);
/// Faults unless the bytes lie in one allocation. `what` names them.
void demand_on_device(const void* data, std::size_t bytes, const char* what);

/// While one lives, a card's memory is accessible. At its end, the margins of every allocation are checked.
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

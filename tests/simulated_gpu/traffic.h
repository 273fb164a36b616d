#pragma once

// Counts the device memory that a kernel really touches, to check what its launch declares. For that the
// kernels are compiled with -fsanitize=thread for its hooks on loads and stores; traffic.cpp stands in for
// its runtime.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

namespace asr::sim {

struct KernelTraffic {
  std::string kernel;  ///< The kernel's parameter types, which identify it.
  double declared;
  double counted;  ///< Distinct bytes read, plus distinct bytes written.
};

/// While a TrafficAudit exists, it collects the memory traffic of each kernel that runs.
class TrafficAudit {
 public:
  TrafficAudit();
  TrafficAudit(const TrafficAudit&) = delete;
  TrafficAudit& operator=(const TrafficAudit&) = delete;
  ~TrafficAudit();

  const std::vector<KernelTraffic>& kernels() const { return kernels_; }

  /// Calls `run`, and adds its traffic to the audit if there is one.
  static void observe(const char* kernel, double declared, const std::function<void()>& run);

 private:
  std::vector<KernelTraffic> kernels_;
};

/// Counts a read that the simulator makes on a kernel's behalf.
void count_read(const void* address, std::size_t bytes);

}  // namespace asr::sim

#pragma once

#include <string>
#include <vector>

namespace asr::kernels {

struct Finding {
  std::string subject;
  std::string text;  ///< What was found. For a fault, it also says how to fix it.
  bool fault = false;
};

/// The numbers of graphics cards on the PCI bus, whether or not they have a driver.
struct Cards {
  int nvidia = 0;
  int amd = 0;
};
Cards find_cards(const std::string& pci_devices = "/sys/bus/pci/devices");

/// Reports this machine's CPU, GPUs and GPU libraries, and any fault that prevents their use. Having no GPU
/// is not a fault.
std::vector<Finding> diagnose(const Cards& cards);

}  // namespace asr::kernels

#pragma once

#include <string>
#include <vector>

namespace asr::kernels {

struct Finding {
  std::string subject;
  std::string text;  ///< With the cure, for a fault.
  bool fault = false;
};

/// Graphics cards on the PCI bus, whether or not a driver runs them.
struct Cards {
  int nvidia = 0;
  int amd = 0;
};
Cards find_cards(const std::string& pci_devices = "/sys/bus/pci/devices");

/// What this machine has to compute with, and what stands in the way. Having no GPU is no fault.
std::vector<Finding> diagnose(const Cards& cards);

}  // namespace asr::kernels

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "asr/core/context.h"

namespace asr {

struct ChosenDevice {
  std::unique_ptr<Context> ctx;
  std::string reason;  ///< Why this device was chosen, to show to the user.
};

/// Lists the visible GPUs, followed by nonexistent ones if there are fewer than `at_least`.
std::vector<Device> visible_gpus(int at_least = 0);

/// Opens the first visible GPU if it works, and otherwise the CPU.
ChosenDevice open_best_device(const ContextOptions& options);

}  // namespace asr

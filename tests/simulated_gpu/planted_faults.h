#pragma once

#include <functional>
#include <map>
#include <string>

#include "cuda/gpu.h"

namespace asr::kernels::cuda {

/// Trials by name. Each takes whether to plant its fault, and returns whether its result was right.
using Trials = std::map<std::string, std::function<bool(Gpu&, bool faulty)>>;

Trials ptx_trials();

}  // namespace asr::kernels::cuda

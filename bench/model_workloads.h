#pragma once

// Whole training steps and decoding jobs, with random weights, through the same code as `asr train` and `asr
// decode`. asr-bench times them, and scripts/gpu-cost counts what they cost on a GPU.

#include <functional>
#include <string>
#include <vector>

#include "asr/core/context.h"

namespace asr::bench {

struct Repetition {
  /// Uses two one-second clips instead of the full batch.
  bool small = false;
  /// Shrinks each network to its first block, with layers at most 128 wide.
  bool miniature = false;
  int rounds = 1;
  /// Called after the warm-up, and then after each round.
  std::function<void()> lap;
};

struct ModelWorkload {
  std::string name;
  std::function<void(Context&, const Repetition&)> run;
};

std::vector<ModelWorkload> model_workloads();

}  // namespace asr::bench

#pragma once

// What the CUDA runtime says about this machine. Usable in a build without CUDA, which finds no GPU.

#include <memory>
#include <string>

#include "asr/core/memory.h"

namespace asr {

constexpr bool built_with_cuda = ASR_CUDA;

struct GpuSurvey {
  int driver_version = 0;   ///< The newest CUDA that the driver runs, as 13020 for 13.2; 0 with no driver.
  int runtime_version = 0;  ///< The CUDA that this build holds.
  int count = 0;
  std::string fault;  ///< Why the count is 0, and the cure.
};

GpuSurvey survey_gpus();

/// "13.2".
std::string format_cuda_version(int version);

/// Throws, naming the cause, unless this GPU can be used.
std::unique_ptr<Memory> gpu_memory(int index);

}  // namespace asr

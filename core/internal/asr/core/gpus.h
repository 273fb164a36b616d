#pragma once

// Asks the CUDA runtime about this machine's GPUs. A build without CUDA also has these, and finds no GPU.

#include <memory>
#include <string>

#include "asr/core/memory.h"

namespace asr {

constexpr bool built_with_cuda = ASR_CUDA;

struct GpuSurvey {
  /// The newest CUDA version that the driver supports (13020 is 13.2), or 0 with no driver.
  int driver_version = 0;
  int runtime_version = 0;  ///< The version of the CUDA runtime that is linked into this build.
  int count = 0;
  std::string fault;  ///< If no GPU is visible, the reason and how to fix it; otherwise empty.
};

GpuSurvey survey_gpus();

/// Formats a CUDA version number: 13020 becomes "13.2".
std::string format_cuda_version(int version);

/// Opens the memory of the GPU with this index. Throws, naming the cause, if the GPU cannot be used.
std::unique_ptr<Memory> gpu_memory(int index);

}  // namespace asr

#pragma once

// Run-time loading of NVIDIA's libraries. Include this only in builds with CUDA.

#include <string>
#include <vector>

#include "asr/core/shared_library.h"

namespace asr::kernels::cuda {

/// Loads one of NVIDIA's libraries, from the system's library path or else from `library_folders()`. Throws,
/// naming the pip package that has it. Linking these libraries instead would cost every start 0.1 s and
/// 150 MB, and would stop the program on a machine without them.
SharedLibrary open_nvidia_library(const std::string& file_name, const std::string& pip_package);
SharedLibrary open_nccl();

/// The library folders of CUDA toolkits, and of pip's nvidia packages in active or on-PATH environments.
std::vector<std::string> library_folders();

}  // namespace asr::kernels::cuda

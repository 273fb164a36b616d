#pragma once

// NumPy's files, for matrices.

#include <filesystem>
#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

struct HostMatrix {
  Index columns = 0;
  std::vector<float> values;  ///< Row-major.
};

/// Of float32 or float64, in either order. An axis of one, for the batch, may come first or second.
HostMatrix read_npy(const std::filesystem::path& path);
std::string npy_bytes(std::span<const float> values, Index columns);

}  // namespace asr

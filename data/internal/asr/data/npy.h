#pragma once

// Reading and writing matrices in NumPy's .npy format.

#include <filesystem>
#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

struct HostMatrix {
  Index columns = 0;
  std::vector<float> values;  ///< The matrix elements, in row-major order.
};

/// Reads a float32 or float64 matrix in C or Fortran order. A batch axis of size 1 may come first or second.
HostMatrix read_npy(const std::filesystem::path& path);
std::string npy_bytes(std::span<const float> values, Index columns);

}  // namespace asr

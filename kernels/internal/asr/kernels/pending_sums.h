#pragma once

// On a GPU, the gradient of a bias or a scale is summed in two passes, which keeps its order fixed. A
// backward kernel leaves each block's partial sums, and one later launch totals those of many kernels.

#include <span>
#include <vector>

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// total [width] += so many rows of partial sums.
struct PartialSums {
  Tensor storage;
  Index offset;  // of the first row
  Index rows;
  Index stride;
  Index width;
  float* total;
};

/// A kernel that is given a null list totals its own sums at once.
using PendingSums = std::vector<PartialSums>;

struct TotalSums {
  std::span<const PartialSums> sums;
};

void run(cuda::Gpu& gpu, const TotalSums& args);

}  // namespace asr::kernels

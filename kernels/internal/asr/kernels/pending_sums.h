#pragma once

// On a GPU, the gradient of a bias or a scale is reduced in two passes, which keeps it deterministic. A
// backward kernel writes each thread block's partial sums, and one later launch totals those of many kernels.

#include <span>
#include <vector>

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// A reduction that has yet to be done: total[width] += the sum of `rows` rows of partial sums.
struct PartialSums {
  Tensor storage;
  Index offset;  // where the first row starts in `storage`
  Index rows;
  Index stride;
  Index width;
  float* total;
};

/// Reductions deferred to a later TotalSums launch. A kernel that is given a null list totals its sums at
/// once.
using PendingSums = std::vector<PartialSums>;

struct TotalSums {
  std::span<const PartialSums> sums;
};

void run(cuda::Gpu& gpu, const TotalSums& args);

}  // namespace asr::kernels

#pragma once

#include "asr/core/function_ref.h"
#include "asr/core/shape.h"

namespace asr::kernels {

/// A parallel loop for CPU tasks of uneven sizes, on the kernels' thread pool. Runs `body(i)` for each i in
/// [0, count), in any order, then rethrows the exception of the lowest i that threw.
void parallel_for(int threads, Index count, FunctionRef<void(Index)> body);

}  // namespace asr::kernels

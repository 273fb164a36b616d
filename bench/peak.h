#pragma once

// The most that this processor gives a context's threads.

#include <benchmark/benchmark.h>

#include "asr/core/context.h"

namespace asr::bench {

/// Each thread repeats a matrix product that stays in its own cache.
void measure_peak_matmul(benchmark::State& state, Context& ctx);
/// They add two arrays that no cache holds.
void measure_peak_memory(benchmark::State& state, Context& ctx);

}  // namespace asr::bench

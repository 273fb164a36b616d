#pragma once

// Measures this processor's peak FLOP/s and memory bandwidth, with a context's threads.

#include <benchmark/benchmark.h>

#include "asr/core/context.h"

namespace asr::bench {

/// Peak FLOP/s: each thread repeats a matrix multiplication that stays in its own cache.
void measure_peak_matmul(benchmark::State& state, Context& ctx);
/// Peak memory bandwidth: the threads add two arrays that are too large for any cache.
void measure_peak_memory(benchmark::State& state, Context& ctx);
/// A bare loop of VNNI instructions on every thread.
void measure_peak_int8(benchmark::State& state, Context& ctx);

}  // namespace asr::bench

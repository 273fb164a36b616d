#pragma once

// Selects the device under test. machine.cpp defines it as the CPU and gpu/machine.cpp as the simulated GPU,
// so that the same tests run on both.

#include <functional>
#include <memory>

#include "asr/core/context.h"

namespace asr::test {

/// Returns context options without memory pooling, so that sanitizers see buffer overruns.
inline ContextOptions strict(Precision precision = Precision::f32, int threads = 2) {
  return {.pool = PoolPolicy::unpooled, .threads = threads, .precision = precision};
}

/// Returns the device under test for a data-parallel rank.
Device tested_device(int rank = 0);

/// Until the result is destroyed, this process and those that it starts have devices for four data-parallel
/// ranks.
[[nodiscard]] std::shared_ptr<void> provide_devices();

/// Until the result is destroyed, the simulated LSTM's workspace has no fixed minimum size, in this process
/// and those that it starts. A toy model can then run within a memory limit of under a megabyte.
[[nodiscard]] std::shared_ptr<void> allow_tiny_memory_limits();

/// Runs `body` once for each SIMD instruction set of the CPU, or for each thread order of the simulated GPU.
void for_each_variant(const std::function<void()>& body);

}  // namespace asr::test

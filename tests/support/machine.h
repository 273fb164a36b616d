#pragma once

// The device under test. machine.cpp makes it the CPU, and gpu/machine.cpp the simulated GPU, so that the
// same tests run on both.

#include <functional>
#include <memory>

#include "asr/core/context.h"

namespace asr::test {

/// Unpooled, so that sanitizers see overruns.
inline ContextOptions strict(Precision precision = Precision::f32, int threads = 2) {
  return {.pool = PoolPolicy::unpooled, .threads = threads, .precision = precision};
}

/// That of the tower of this rank.
Device tested_device(int rank = 0);

/// Until the result is dropped, there are devices for four towers, here and in the programs started.
[[nodiscard]] std::shared_ptr<void> provide_devices();

/// Until the result is dropped, an LSTM's workspace has no fixed part, here and in the programs started. A
/// toy model can then run within a memory limit of under a megabyte.
[[nodiscard]] std::shared_ptr<void> allow_tiny_memory_limits();

/// Runs `body` on each of the processor's instruction sets, or with the GPU's threads in each order.
void for_each_variant(const std::function<void()>& body);

}  // namespace asr::test

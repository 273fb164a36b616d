#pragma once

// The device under test. machine.cpp makes it the CPU, and gpu/machine.cpp the simulated GPU, so that the
// same tests run on both.

#include <functional>

#include "asr/core/context.h"

namespace asr::test {

/// Unpooled, so that sanitizers see overruns.
inline ContextOptions strict(Precision precision = Precision::f32, int threads = 2) {
  return {.pool = PoolPolicy::unpooled, .threads = threads, .precision = precision};
}

Device tested_device();

/// Runs `body` on each of the processor's instruction sets, or with the GPU's threads in each order.
void for_each_variant(const std::function<void()>& body);

}  // namespace asr::test

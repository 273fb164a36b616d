#pragma once

#include <functional>

#include "asr/core/context.h"

namespace asr::test {

/// Unpooled, so that sanitizers see overruns.
inline ContextOptions strict(Precision precision = Precision::f32, int threads = 2) {
  return {.pool = PoolPolicy::unpooled, .threads = threads, .precision = precision};
}

/// Runs `body` with the kernels held to each of this processor's instruction sets in turn.
void for_each_instruction_set(const std::function<void()>& body);

}  // namespace asr::test

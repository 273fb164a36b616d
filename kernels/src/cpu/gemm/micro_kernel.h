#pragma once

// The GEMM micro-kernels behind panel_gemm.h, one for each instruction set.

#include <cstddef>

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::cpu {

/// Memory to prefetch. The micro-kernel advances `data` by `step` bytes in each iteration of its loop.
struct PrefetchCursor {
  const std::byte* data;
  Index step;
};

/// One call of the micro-kernel: up to `max_rows` rows of a, times one packed panel of b.
struct MicroTile {
  static constexpr int max_rows = 6;
  static constexpr Index panel_width = 64;
  static constexpr Index word_bytes = 4;

  DType operand;
  Index rows;
  Index width;  ///< The number of columns to write; the panel has zeros beyond them.
  const std::byte* a;
  Index a_stride;  ///< The distance between rows of a, in bytes.
  const float* b;
  Index words;
  bool half_word;  ///< Set for an odd bf16 depth: one unpaired value follows the whole words.
  float* const* c;
  Index column;  ///< The tile's first column in c and in the bias.
  const float* bias;
  bool accumulate;
  PrefetchCursor first_prefetch;
  PrefetchCursor second_prefetch;
};

namespace avx2 {
constexpr Index words_per_iteration = 1;
/// The AVX2 micro-kernel supports only f32.
void micro_kernel(const MicroTile& tile);
}  // namespace avx2

namespace avx512 {
constexpr Index words_per_iteration = 2;
void micro_kernel(const MicroTile& tile);
}  // namespace avx512

}  // namespace asr::kernels::cpu

#pragma once

// The innermost loops of panel_product.h, for each instruction set. In f32 they give the same bits.

#include <cstddef>

#include "asr/core/dtype.h"
#include "asr/core/shape.h"

namespace asr::kernels::cpu {

/// Memory to fetch: a step at each turn of a patch.
struct PrefetchCursor {
  const std::byte* data;
  Index step;
};

/// A few rows times one panel.
struct MicroTile {
  static constexpr int max_rows = 6;
  static constexpr Index panel_width = 64;
  static constexpr Index word_bytes = 4;

  DType operand;
  Index rows;
  Index width;  ///< The columns to write; the panel has zeros beyond them.
  const std::byte* a;
  Index a_stride;  ///< In bytes.
  const float* b;
  Index words;
  bool half_word;  ///< One more bf16 value, which has no neighbour.
  float* const* c;
  Index column;  ///< Of c's rows and the bias.
  const float* bias;
  bool accumulate;
  PrefetchCursor first_prefetch;
  PrefetchCursor second_prefetch;
};

namespace avx2 {
constexpr Index words_per_iteration = 1;
/// In f32 alone.
void micro_kernel(const MicroTile& tile);
}  // namespace avx2

namespace avx512 {
constexpr Index words_per_iteration = 2;
void micro_kernel(const MicroTile& tile);
}  // namespace avx512

}  // namespace asr::kernels::cpu

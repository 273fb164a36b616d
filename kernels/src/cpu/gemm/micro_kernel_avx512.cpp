// The AVX-512 GEMM micro-kernel. It uses intrinsics, since Highway 1.0 has no bf16 dot product.

#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/units.h"
#include "cpu/gemm/micro_kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

// The f32 code uses none of the bf16 instructions. Sanitizers are off here, since they would spill the
// accumulators from registers. A test checks the bounds instead.
#define ASR_AVX512 \
  __attribute__((target("avx512f,avx512bf16"), no_sanitize("address", "undefined", "thread")))

namespace asr::kernels::cpu::avx512 {
namespace {

constexpr Index lanes = 16;
constexpr Index word_bytes = MicroTile::word_bytes;

// 24 accumulators, one row of the panel and one broadcast value of a use 29 of the 32 registers.
constexpr int max_vectors = MicroTile::panel_width / lanes;

// NOLINTBEGIN(portability-simd-intrinsics, *-avoid-c-arrays): std::array drops a vector's attributes

template <DType operand, int rows, int vectors, Index bytes>
ASR_AVX512 __attribute__((always_inline)) inline void add_word(const std::byte*& a, Index a_stride,
                                                               const float*& b,
                                                               __m512 (&sums)[rows][vectors]) {
  __m512 right[vectors];
#pragma GCC unroll 4
  for (int j = 0; j < vectors; ++j) right[j] = _mm512_load_ps(b + (j * lanes));
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
    std::int32_t word = 0;
    std::memcpy(&word, a + (i * a_stride), bytes);
    const __m512 left = _mm512_castsi512_ps(_mm512_set1_epi32(word));
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      if constexpr (operand == DType::bf16) {
        sums[i][j] = _mm512_dpbf16_ps(sums[i][j], reinterpret_cast<__m512bh>(left),
                                      reinterpret_cast<__m512bh>(right[j]));
      } else {
        sums[i][j] = _mm512_fmadd_ps(left, right[j], sums[i][j]);
      }
    }
  }
  a += bytes;
  b += MicroTile::panel_width;
}

template <DType operand, int rows, int vectors>
ASR_AVX512 void multiply_vectors(const MicroTile& tile) {
  __m512 sums[rows][vectors];
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      sums[i][j] = _mm512_setzero_ps();
      __builtin_prefetch(tile.c[i] + tile.column + (j * lanes));
    }
  }

  const std::byte* a = tile.a;
  const float* b = tile.b;
  const Index a_stride = tile.a_stride;
  PrefetchCursor first = tile.first_prefetch;
  PrefetchCursor second = tile.second_prefetch;
  static_assert(words_per_iteration == 2);
  for (Index iterations = tile.words / 2; iterations > 0; --iterations) {
    __builtin_prefetch(first.data, 0, 2);
    first.data += first.step;
    add_word<operand, rows, vectors, word_bytes>(a, a_stride, b, sums);
    __builtin_prefetch(second.data, 0, 2);
    second.data += second.step;
    add_word<operand, rows, vectors, word_bytes>(a, a_stride, b, sums);
  }
  if (tile.words % 2 != 0) add_word<operand, rows, vectors, word_bytes>(a, a_stride, b, sums);
  if (operand == DType::bf16 && tile.half_word)
    add_word<operand, rows, vectors, word_bytes / 2>(a, a_stride, b, sums);

  const auto last_lanes = static_cast<__mmask16>(0xFFFFU >> ((vectors * lanes) - tile.width));
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
    float* const row = tile.c[i];
    const float* const addend = tile.accumulate ? row : tile.bias;
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      const Index column = tile.column + (j * lanes);
      const __mmask16 inside = j + 1 < vectors ? 0xFFFF : last_lanes;
      if (addend != nullptr) sums[i][j] += _mm512_maskz_loadu_ps(inside, addend + column);
      _mm512_mask_storeu_ps(row + column, inside, sums[i][j]);
    }
  }
}

// NOLINTEND(portability-simd-intrinsics, *-avoid-c-arrays)

template <DType operand, int... index>
constexpr auto micro_kernels(std::integer_sequence<int, index...> /*unused*/) {
  return std::array{multiply_vectors<operand, 1 + (index / max_vectors), 1 + (index % max_vectors)>...};
}

}  // namespace

void micro_kernel(const MicroTile& tile) {
  constexpr auto shapes = std::make_integer_sequence<int, MicroTile::max_rows * max_vectors>();
  static constexpr std::array kernels{micro_kernels<DType::f32>(shapes), micro_kernels<DType::bf16>(shapes)};
  const Index shape = ((tile.rows - 1) * max_vectors) + divide_up(tile.width, lanes) - 1;
  kernels[tile.operand == DType::bf16 ? 1 : 0][shape](tile);
}

}  // namespace asr::kernels::cpu::avx512

#else

void asr::kernels::cpu::avx512::micro_kernel(const MicroTile&) {
  fail(ErrorKind::unsupported, "this processor has no AVX-512");
}

#endif

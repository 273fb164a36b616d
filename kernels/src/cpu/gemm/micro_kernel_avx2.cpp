// The AVX2 GEMM micro-kernel. Sixteen registers cannot hold a tile's accumulators, so it works through the
// panel in strips of columns.

#include <array>

#include "asr/core/check.h"
#include "cpu/gemm/micro_kernel.h"

#ifdef __x86_64__
#include <immintrin.h>

// Sanitizers are off here, since they would spill the accumulators from registers.
// tests/kernels/matmul_test.cpp checks instead that nothing is written out of bounds.
#define ASR_AVX2 __attribute__((target("avx2,fma"), no_sanitize("address", "undefined", "thread")))

namespace asr::kernels::cpu::avx2 {
namespace {

constexpr Index lanes = 8;

// NOLINTBEGIN(portability-simd-intrinsics, *-avoid-c-arrays): std::array drops a vector's attributes

template <int rows, int vectors>
ASR_AVX2 __attribute__((always_inline)) inline void add_word(const float*& a, Index a_stride, const float*& b,
                                                             __m256 (&sums)[rows][vectors]) {
  // A strip skips most of each row of the panel, a pattern that the hardware prefetcher follows poorly.
  __builtin_prefetch(b + (8 * MicroTile::panel_width));
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
    const __m256 left = _mm256_set1_ps(a[i * a_stride]);
#pragma GCC unroll 8
    for (int j = 0; j < vectors; ++j)
      sums[i][j] = _mm256_fmadd_ps(left, _mm256_load_ps(b + (j * lanes)), sums[i][j]);
  }
  ++a;
  b += MicroTile::panel_width;
}

// Only the last vector of a row uses a masked store, since those are slow on AMD processors.
ASR_AVX2 __attribute__((always_inline)) inline void write(__m256 sums, const float* addend, Index count,
                                                          float* to) {
  if (count >= lanes) {
    _mm256_storeu_ps(to, addend != nullptr ? sums + _mm256_loadu_ps(addend) : sums);
  } else {
    const __m256i inside = _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    _mm256_maskstore_ps(to, inside, addend != nullptr ? sums + _mm256_maskload_ps(addend, inside) : sums);
  }
}

template <int rows, int vectors>
ASR_AVX2 __attribute__((always_inline)) inline void multiply_strip(const MicroTile& tile, Index strip,
                                                                   PrefetchCursor& first,
                                                                   PrefetchCursor& second) {
  const Index column = tile.column + strip;
  __m256 sums[rows][vectors];
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
    __builtin_prefetch(tile.c[i] + column);
#pragma GCC unroll 8
    for (int j = 0; j < vectors; ++j) sums[i][j] = _mm256_setzero_ps();
  }

  const auto* a = reinterpret_cast<const float*>(tile.a);
  const float* b = tile.b + strip;
  const Index a_stride = tile.a_stride / MicroTile::word_bytes;
  // Each strip does its share of the tile's prefetch iterations.
  constexpr int unroll = words_per_iteration * MicroTile::panel_width / (vectors * lanes);
  for (Index iterations = tile.words / unroll; iterations > 0; --iterations) {
    __builtin_prefetch(first.data, 0, 2);
    __builtin_prefetch(second.data, 0, 2);
    first.data += first.step;
    second.data += second.step;
#pragma GCC unroll 1  // unrolling would make the accumulators move between registers
    for (int word = 0; word < unroll; ++word) add_word(a, a_stride, b, sums);
  }
  for (Index word = tile.words % unroll; word > 0; --word) add_word(a, a_stride, b, sums);

#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
    const float* const addend = tile.accumulate ? tile.c[i] : tile.bias;
#pragma GCC unroll 8
    for (int j = 0; j < vectors; ++j) {
      const Index at = column + (j * lanes);
      const Index count = tile.width - strip - (j * lanes);
      if (count > 0) write(sums[i][j], addend != nullptr ? addend + at : nullptr, count, tile.c[i] + at);
    }
  }
}

// NOLINTEND(portability-simd-intrinsics, *-avoid-c-arrays)

template <int rows, int vectors>
ASR_AVX2 void multiply_strips(const MicroTile& tile) {
  PrefetchCursor first = tile.first_prefetch;
  PrefetchCursor second = tile.second_prefetch;
  for (Index strip = 0; strip < tile.width; strip += vectors * lanes)
    multiply_strip<rows, vectors>(tile, strip, first, second);
}

}  // namespace

void micro_kernel(const MicroTile& tile) {
  // Fewer rows get wider strips, since it takes eight accumulators to keep the FMA units busy.
  static constexpr std::array by_rows{multiply_strips<1, 8>, multiply_strips<2, 4>, multiply_strips<3, 2>,
                                      multiply_strips<4, 2>, multiply_strips<5, 2>, multiply_strips<6, 2>};
  static_assert(by_rows.size() == MicroTile::max_rows);
  by_rows[tile.rows - 1](tile);
}

}  // namespace asr::kernels::cpu::avx2

#else

void asr::kernels::cpu::avx2::micro_kernel(const MicroTile&) {
  fail(ErrorKind::unsupported, "this processor has no AVX2");
}

#endif

// In intrinsics, since Highway 1.0 has no bf16 dot product.

#include "cpu/avx512_product.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <utility>

#include "asr/core/check.h"
#include "asr/core/units.h"

#ifdef __x86_64__
#include <immintrin.h>

// The f32 code uses none of the bf16 instructions. Sanitizers would move the sums out of their registers, so
// a test guards the edges instead.
#define ASR_AVX512 \
  __attribute__((target("avx512f,avx512bf16"), no_sanitize("address", "undefined", "thread")))

namespace asr::kernels::cpu {
namespace {

constexpr Index lanes = 16;
constexpr Index word_bytes = 4;
constexpr Index line_bytes = 64;
constexpr Index panel_width = Avx512Product::panel_width;

// 24 sums, a row of the panel and a factor fill 29 of the 32 registers.
constexpr int most_rows = 6;
constexpr int most_vectors = panel_width / lanes;

// With a tile of rows, so many words of a panel stay in a core's cache.
constexpr Index deepest_words = 512;

// Memory to fetch: a step at each turn of a patch, which takes two words of the depth.
struct Stream {
  const std::byte* data;
  Index step;
};

// The part of a product whose sums fit the registers.
struct Patch {
  const std::byte* a;
  Index a_stride;  // in bytes
  const float* b;
  Index words;
  bool half_word;  // one more bf16 value, which has no neighbour
  float* const* c;
  Index column;
  __mmask16 last_lanes;
  const float* bias;
  bool accumulate;
  Stream first;
  Stream second;
};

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
  b += panel_width;
}

template <DType operand, int rows, int vectors>
ASR_AVX512 void multiply_patch(const Patch& patch) {
  __m512 sums[rows][vectors];
#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      sums[i][j] = _mm512_setzero_ps();
      __builtin_prefetch(patch.c[i] + patch.column + (j * lanes));
    }
  }

  const std::byte* a = patch.a;
  const float* b = patch.b;
  const Index a_stride = patch.a_stride;
  Stream first = patch.first;
  Stream second = patch.second;
  for (Index turns = patch.words / 2; turns > 0; --turns) {
    __builtin_prefetch(first.data, 0, 2);
    first.data += first.step;
    add_word<operand, rows, vectors, word_bytes>(a, a_stride, b, sums);
    __builtin_prefetch(second.data, 0, 2);
    second.data += second.step;
    add_word<operand, rows, vectors, word_bytes>(a, a_stride, b, sums);
  }
  if (patch.words % 2 != 0) add_word<operand, rows, vectors, word_bytes>(a, a_stride, b, sums);
  if (operand == DType::bf16 && patch.half_word)
    add_word<operand, rows, vectors, word_bytes / 2>(a, a_stride, b, sums);

#pragma GCC unroll 6
  for (int i = 0; i < rows; ++i) {
    float* const row = patch.c[i];
    const float* const addend = patch.accumulate ? row : patch.bias;
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      const Index column = patch.column + (j * lanes);
      const __mmask16 inside = j + 1 < vectors ? 0xFFFF : patch.last_lanes;
      if (addend != nullptr) sums[i][j] += _mm512_maskz_loadu_ps(inside, addend + column);
      _mm512_mask_storeu_ps(row + column, inside, sums[i][j]);
    }
  }
}

// NOLINTEND(portability-simd-intrinsics, *-avoid-c-arrays)

template <DType operand, int... index>
constexpr auto patch_kernels(std::integer_sequence<int, index...> /*unused*/) {
  return std::array{multiply_patch<operand, 1 + (index / most_vectors), 1 + (index % most_vectors)>...};
}

auto patch_kernel(DType operand, Index rows, Index vectors) {
  constexpr auto shapes = std::make_integer_sequence<int, most_rows * most_vectors>();
  static constexpr std::array kernels{patch_kernels<DType::f32>(shapes), patch_kernels<DType::bf16>(shapes)};
  return kernels[operand == DType::bf16 ? 1 : 0][((rows - 1) * most_vectors) + vectors - 1];
}

// Hands memory out in pieces, one for each patch to fetch.
class Fetcher {
 public:
  explicit Fetcher(std::span<const Bytes> parts) : parts_(parts) {}

  bool done() const { return part_.empty() && parts_.empty(); }
  Stream next(Index turns) {
    if (part_.empty()) {
      part_ = parts_.front();
      parts_ = parts_.subspan(1);
    }
    const Index bytes = std::min(std::ssize(part_), turns * line_bytes);
    const Stream stream{part_.data(), bytes / std::max<Index>(turns, 1)};
    part_ = part_.subspan(bytes);
    return stream;
  }

 private:
  std::span<const Bytes> parts_;
  Bytes part_;
};

}  // namespace

void multiply_panels(const Avx512Product& product, Index begin, Index end) {
  const Index rows = std::ssize(product.c);
  const auto patches = divide_up<Index>(rows, most_rows);
  const Index row_bytes = product.depth * static_cast<Index>(size_of(product.operand));
  const Index all_words = divide_up(row_bytes, word_bytes);
  const Index run = divide_up(all_words, divide_up(all_words, deepest_words));
  const auto panel_at = [&](Index panel, Index word) {
    return product.b + (((panel * product.word_rows) + word) * panel_width);
  };
  // Each patch fetches its share of the next panel, in two streams.
  const Index step = std::min(line_bytes, panel_width * word_bytes / patches);
  Fetcher upcoming(product.upcoming);

  for (Index word = 0; word < all_words; word += run) {
    const Index bytes = std::min(run * word_bytes, row_bytes - (word * word_bytes));
    for (Index panel = begin; panel < end; ++panel) {
      const Index width = std::min(panel_width, product.columns - (panel * panel_width));
      const Index vectors = divide_up(width, lanes);
      Patch patch{.a_stride = row_bytes,
                  .b = panel_at(panel, word),
                  .words = bytes / word_bytes,
                  .half_word = bytes % word_bytes != 0,
                  .column = panel * panel_width,
                  .last_lanes = static_cast<__mmask16>(0xFFFFU >> ((vectors * lanes) - width)),
                  .bias = product.bias,
                  .accumulate = product.accumulate || word > 0};
      const auto* next = reinterpret_cast<const std::byte*>(
          panel + 1 < end ? panel_at(panel + 1, word)
                          : panel_at(begin, word + run < all_words ? word + run : 0));
      // Patches of equal height, since a low one waits for its sums.
      for (Index index = 0, row = 0; index < patches; ++index) {
        const Index height = divide_up(rows - row, patches - index);
        patch.a = product.a + (row * row_bytes) + (word * word_bytes);
        patch.c = &product.c[row];
        if (upcoming.done()) {
          patch.first = {next, 2 * step};
          patch.second = {next + step, 2 * step};
        } else {
          patch.first = {next, std::min(line_bytes, 2 * step)};
          patch.second = upcoming.next(patch.words / 2);
        }
        patch_kernel(product.operand, height, vectors)(patch);
        next += patch.words / 2 * patch.first.step;
        row += height;
      }
    }
  }
}

}  // namespace asr::kernels::cpu

#else

void asr::kernels::cpu::multiply_panels(const Avx512Product&, Index, Index) {
  fail("this processor has no AVX-512");
}

#endif

#include "cpu/rows.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

// Highway's own conversion truncates in some versions.
void round_elements(const float* values, Index width, float* rounded) {
  for_each_vector(width, [=](auto at) HWY_ATTR {
    const Real x = at.load(values);
    const Word carried = bits_of(x) + 0x7FFFU + (shift_right<16>(bits_of(x)) & 1U);
    at.store(rounded, select(hn::IsNaN(x.v), x, from_bits(carried & 0xFFFF0000U)));
  });
}

HWY_INLINE void transpose_one_by_one(Strided<const float> from, Index rows, Index columns,
                                     Strided<float> to) {
  for (Index column = 0; column < columns; ++column) {
    for (Index row = 0; row < rows; ++row)
      to.data[(column * to.stride) + row] = from.data[(row * from.stride) + column];
  }
}

constexpr Index side = 16;  // the words in a cache line

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
// NOLINTBEGIN(portability-simd-intrinsics): Highway 1.0 cannot shuffle the quarters of two vectors

// Interleaves words, then pairs of words, then quarters of a vector twice.
HWY_INLINE void transpose_square(Strided<const float> from, Strided<float> to) {
  constexpr __mmask16 all = 0xFFFF;
  std::array<hn::Vec<Floats>, side> a;
  std::array<hn::Vec<Floats>, side> b;
#pragma GCC unroll 8
  for (Index i = 0; i < side; i += 2) {
    const __m512 even = _mm512_loadu_ps(from.data + (i * from.stride));
    const __m512 odd = _mm512_loadu_ps(from.data + ((i + 1) * from.stride));
    a[i].raw = _mm512_maskz_unpacklo_ps(all, even, odd);
    a[i + 1].raw = _mm512_maskz_unpackhi_ps(all, even, odd);
  }
#pragma GCC unroll 8
  for (Index i = 0; i < side; i += 2) {
    const Index low = (i / 4 * 4) + (i / 2 % 2);
    b[i].raw = _mm512_maskz_shuffle_ps(all, a[low].raw, a[low + 2].raw, 0x44);
    b[i + 1].raw = _mm512_maskz_shuffle_ps(all, a[low].raw, a[low + 2].raw, 0xEE);
  }
#pragma GCC unroll 8
  for (Index i = 0; i < side / 2; ++i) {
    const Index low = (i / 4 * 8) + (i % 4);
    a[low].raw = _mm512_maskz_shuffle_f32x4(all, b[low].raw, b[low + 4].raw, 0x88);
    a[low + 4].raw = _mm512_maskz_shuffle_f32x4(all, b[low].raw, b[low + 4].raw, 0xDD);
  }
#pragma GCC unroll 8
  for (Index i = 0; i < side / 2; ++i) {
    _mm512_storeu_ps(to.data + (i * to.stride),
                     _mm512_maskz_shuffle_f32x4(all, a[i].raw, a[i + 8].raw, 0x88));
    _mm512_storeu_ps(to.data + ((i + 8) * to.stride),
                     _mm512_maskz_shuffle_f32x4(all, a[i].raw, a[i + 8].raw, 0xDD));
  }
}

// NOLINTEND(portability-simd-intrinsics)
#else
HWY_INLINE void transpose_four_by_four(Strided<const float> from, Strided<float> to) {
#if HWY_TARGET == HWY_SCALAR
  transpose_one_by_one(from, 4, 4, to);
#else
  const hn::Full128<float> four;
  const auto a = hn::LoadU(four, from.data);
  const auto b = hn::LoadU(four, from.data + from.stride);
  const auto c = hn::LoadU(four, from.data + (2 * from.stride));
  const auto d = hn::LoadU(four, from.data + (3 * from.stride));
  const auto ac_low = hn::InterleaveLower(four, a, c);
  const auto bd_low = hn::InterleaveLower(four, b, d);
  const auto ac_high = hn::InterleaveUpper(four, a, c);
  const auto bd_high = hn::InterleaveUpper(four, b, d);
  hn::StoreU(hn::InterleaveLower(four, ac_low, bd_low), four, to.data);
  hn::StoreU(hn::InterleaveUpper(four, ac_low, bd_low), four, to.data + to.stride);
  hn::StoreU(hn::InterleaveLower(four, ac_high, bd_high), four, to.data + (2 * to.stride));
  hn::StoreU(hn::InterleaveUpper(four, ac_high, bd_high), four, to.data + (3 * to.stride));
#endif
}

// The square is copied to a buffer first. With power-of-two strides, its lines all map to one cache set and
// would evict each other.
HWY_INLINE void transpose_square(Strided<const float> from, Strided<float> to) {
  alignas(64) std::array<float, side * side> square;  // NOLINT(*-member-init): filled at once
  for (Index i = 0; i < side; ++i)
    std::memcpy(&square[i * side], from.data + (i * from.stride), side * sizeof(float));
  for (Index j = 0; j < side; j += 4) {
    for (Index i = 0; i < side; i += 4)
      transpose_four_by_four({&square[(i * side) + j], side}, {to.data + (j * to.stride) + i, to.stride});
  }
}
#endif

// Transposes in blocks of one cache line by one cache line.
void transpose_squares(Strided<const float> from, Index rows, Index columns, Strided<float> to) {
  for (Index row = 0; row < rows; row += side) {
    for (Index column = 0; column < columns; column += side) {
      const float* source = from.data + (row * from.stride) + column;
      float* target = to.data + (column * to.stride) + row;
      if (row + side > rows || column + side > columns) {
        transpose_one_by_one({source, from.stride}, std::min(side, rows - row),
                             std::min(side, columns - column), {target, to.stride});
        continue;
      }
      const Index ahead = row + (2 * side) <= rows ? side * from.stride : 0;
      for (Index i = 0; i < side; ++i) hwy::Prefetch(source + (i * from.stride) + ahead);
      transpose_square({source, from.stride}, {target, to.stride});
    }
  }
}

void add_elements(const float* a, const float* b, Index width, float* sum) {
  for_each_vector(width, [=](auto at) HWY_ATTR { at.store(sum, at.load(a) + at.load(b)); });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(round_elements);
void round_within_f32(const float* values, Index width, float* rounded) {
  HWY_DYNAMIC_DISPATCH(round_elements)(values, width, rounded);
}

HWY_EXPORT(transpose_squares);
void transpose_words(Strided<const float> from, Index rows, Index columns, Strided<float> to) {
  HWY_DYNAMIC_DISPATCH(transpose_squares)(from, rows, columns, to);
}

HWY_EXPORT(add_elements);
void add_rows(const float* a, const float* b, Index width, float* sum) {
  HWY_DYNAMIC_DISPATCH(add_elements)(a, b, width, sum);
}

}  // namespace asr::kernels
#endif

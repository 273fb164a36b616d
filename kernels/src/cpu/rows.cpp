#include "cpu/rows.h"

#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

using Halves = hn::Rebind<std::uint16_t, Floats>;

HWY_INLINE Real paired(Word even, Word odd) { return from_bits(even ^ hn::ShiftLeft<16>(odd.v)); }

// Highway's own conversion truncates in some versions.
void round_elements(const float* values, Index width, float* rounded) {
  for_each_vector(width, [=](auto at) HWY_ATTR {
    const Real x = at.load(values);
    const Word carried = bits_of(x) + 0x7FFFU + (shift_right<16>(bits_of(x)) & 1U);
    at.store(rounded, select(hn::IsNaN(x.v), x, from_bits(carried & 0xFFFF0000U)));
  });
}

void pair_elements(const BFloat16* even, const BFloat16* odd, Index width, float* words) {
  Index column = 0;
  for (; column + lanes <= width; column += lanes) {
    Whole{column}.store(words, paired(hn::PromoteTo(Words(), hn::LoadU(Halves(), &even[column].bits)),
                                      hn::PromoteTo(Words(), hn::LoadU(Halves(), &odd[column].bits))));
  }
  for (; column < width; ++column)
    words[column] = std::bit_cast<float>(std::array{even[column], odd[column]});
}

HWY_INLINE void transpose_one_by_one(Strided<const float> from, Index rows, Index columns,
                                     Strided<float> to) {
  for (Index column = 0; column < columns; ++column) {
    for (Index row = 0; row < rows; ++row)
      to.data[(column * to.stride) + row] = from.data[(row * from.stride) + column];
  }
}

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

// Transposes in blocks of one cache line by one cache line, each copied to a buffer first. With power-of-two
// strides, a block's lines all map to one cache set and would evict each other.
void transpose_squares(Strided<const float> from, Index rows, Index columns, Strided<float> to) {
  constexpr Index side = 16;
  alignas(64) std::array<float, side * side> square{};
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
      for (Index i = 0; i < side; ++i) {
        std::memcpy(&square[i * side], source + (i * from.stride), side * sizeof(float));
        hwy::Prefetch(source + (i * from.stride) + ahead);
      }
      for (Index j = 0; j < side; j += 4) {
        for (Index i = 0; i < side; i += 4)
          transpose_four_by_four({&square[(i * side) + j], side}, {target + (j * to.stride) + i, to.stride});
      }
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

HWY_EXPORT(pair_elements);
void pair_rows(const BFloat16* even, const BFloat16* odd, Index width, float* words) {
  HWY_DYNAMIC_DISPATCH(pair_elements)(even, odd, width, words);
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

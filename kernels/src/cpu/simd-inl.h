// Highway SIMD versions of the types and primitives that ../math is written in, and loops over rows. Highway
// includes a kernel's file once for each instruction set, and flips HWY_TARGET_TOGGLE each time so that this
// header is read again.
#if defined(ASR_CPU_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef ASR_CPU_SIMD_INL_H
#undef ASR_CPU_SIMD_INL_H
#else
#define ASR_CPU_SIMD_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <numbers>

#include "asr/core/shape.h"

#define ASR_MATH HWY_INLINE

/// Defines a kernel's `run`, which dispatches to the best version of `function` that this processor supports.
#define ASR_CPU_KERNEL(Args, function) \
  HWY_EXPORT(function);                \
  void run(cpu::Team& team, const Args& args) { HWY_DYNAMIC_DISPATCH(function)(team, args); }

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using Floats = hn::ScalableTag<float>;
using Words = hn::RebindToUnsigned<Floats>;
using Integers = hn::RebindToSigned<Floats>;
using Mask = hn::Mask<Floats>;

constexpr Index lanes = hn::MaxLanes(Floats());

struct Real {
  HWY_INLINE Real(hn::Vec<Floats> vector) : v(vector) {}
  HWY_INLINE Real(float scalar) : v(hn::Set(Floats(), scalar)) {}
  hn::Vec<Floats> v;
};

HWY_INLINE Real operator+(Real a, Real b) { return hn::Add(a.v, b.v); }
HWY_INLINE Real operator-(Real a, Real b) { return hn::Sub(a.v, b.v); }
HWY_INLINE Real operator*(Real a, Real b) { return hn::Mul(a.v, b.v); }
HWY_INLINE Real operator/(Real a, Real b) { return hn::Div(a.v, b.v); }
HWY_INLINE Mask operator<(Real a, Real b) { return hn::Lt(a.v, b.v); }
HWY_INLINE Mask operator>(Real a, Real b) { return hn::Gt(a.v, b.v); }
HWY_INLINE Real select(Mask mask, Real yes, Real no) { return hn::IfThenElse(mask, yes.v, no.v); }
HWY_INLINE Real min(Real a, Real b) { return hn::Min(a.v, b.v); }
HWY_INLINE Real max(Real a, Real b) { return hn::Max(a.v, b.v); }
HWY_INLINE Real sqrt(Real x) { return hn::Sqrt(x.v); }
HWY_INLINE Real reciprocal(Real x) { return Real(1.0F) / x; }
HWY_INLINE Real nearest(Real x) { return hn::Round(x.v); }
HWY_INLINE Real mul_add(Real a, Real b, Real c) { return hn::MulAdd(a.v, b.v, c.v); }
HWY_INLINE float sum_of_lanes(Real x) { return hn::GetLane(hn::SumOfLanes(Floats(), x.v)); }
HWY_INLINE float max_of_lanes(Real x) { return hn::GetLane(hn::MaxOfLanes(Floats(), x.v)); }

struct Word {
  HWY_INLINE Word(hn::Vec<Words> vector) : v(vector) {}
  HWY_INLINE Word(std::uint32_t scalar) : v(hn::Set(Words(), scalar)) {}
  hn::Vec<Words> v;
};

HWY_INLINE Word operator+(Word a, Word b) { return hn::Add(a.v, b.v); }
HWY_INLINE Word operator*(Word a, Word b) { return hn::Mul(a.v, b.v); }
HWY_INLINE Word operator^(Word a, Word b) { return hn::Xor(a.v, b.v); }
HWY_INLINE Word operator&(Word a, Word b) { return hn::And(a.v, b.v); }
template <int bits>
HWY_INLINE Word shift_right(Word w) {
  return hn::ShiftRight<bits>(w.v);
}
HWY_INLINE Real to_real(Word w) { return hn::ConvertTo(Floats(), hn::BitCast(Integers(), w.v)); }
HWY_INLINE Word bits_of(Real x) { return hn::BitCast(Words(), x.v); }
HWY_INLINE Real from_bits(Word w) { return hn::BitCast(Floats(), w.v); }

// 2^n for a whole number n. Adding 2^23 + 127 leaves the biased exponent in the low bits.
HWY_INLINE Real power_of_two(Real n) { return from_bits(hn::ShiftLeft<23>(bits_of(n + (0x1p23F + 127)).v)); }
HWY_INLINE Real mantissa_of(Real x) { return from_bits((bits_of(x) & 0x007FFFFFU) ^ 0x3F800000U); }
HWY_INLINE Real exponent_of(Real x) { return to_real(shift_right<23>(bits_of(x))) - 127.0F; }

#include "math/exp-inl.h"

/// The position of one full SIMD vector in a row, starting at `column`.
struct Whole {
  Index column;

  HWY_INLINE Real load(const float* row) const { return hn::LoadU(Floats(), row + column); }
  HWY_INLINE void store(float* row, Real x) const { hn::StoreU(x.v, Floats(), row + column); }
  HWY_INLINE static Real or_else(Real x, Real /*outside*/) { return x; }
};

/// A row's last `count` columns, fewer than a SIMD vector. Memory beyond them is not touched, and those lanes
/// load as zeros.
struct Tail {
  Index column;
  Index count;

  HWY_INLINE Mask inside() const { return hn::FirstN(Floats(), static_cast<std::size_t>(count)); }
  HWY_INLINE Real load(const float* row) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    std::array<float, lanes> buffer{};
    std::copy_n(row + column, count, buffer.data());
    return hn::LoadU(Floats(), buffer.data());
#else
    return hn::MaskedLoad(inside(), Floats(), row + column);
#endif
  }
  HWY_INLINE void store(float* row, Real x) const {
#if HWY_MEM_OPS_MIGHT_FAULT
    std::array<float, lanes> buffer{};
    hn::StoreU(x.v, Floats(), buffer.data());
    std::copy_n(buffer.data(), count, row + column);
#else
    hn::BlendedStore(x.v, inside(), Floats(), row + column);
#endif
  }
  /// For reductions: `x`, with the lanes beyond the row set to `outside`.
  HWY_INLINE Real or_else(Real x, Real outside) const { return select(inside(), x, outside); }
};

/// Calls `body(at)` for each SIMD vector of a row. `at` is a Whole, or a Tail for the remainder.
template <class Body>
HWY_INLINE void for_each_vector(Index width, const Body& body) {
  Index column = 0;
  for (; column + lanes <= width; column += lanes) body(Whole{column});
  if (column < width) body(Tail{column, width - column});
}

/// The sum of `term(at)` over all the SIMD vectors of a row.
template <class Term>
HWY_INLINE float sum_over(Index width, const Term& term) {
  Real sum = 0.0F;
  for_each_vector(width, [&](auto at) HWY_ATTR { sum = sum + at.or_else(term(at), 0.0F); });
  return sum_of_lanes(sum);
}

}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

#include "cpu/rows.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/rows.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

// Highway's own demotion truncates in some versions.
void round_to_bf16(const float* values, Index width, BFloat16* rounded) {
  const hn::Rebind<std::uint16_t, Floats> halves;
  Index column = 0;
  for (; column + lanes <= width; column += lanes) {
    const Real x = Whole{column}.load(values);
    const Real carried = from_bits(bits_of(x) + 0x7FFFU + (shift_right<16>(bits_of(x)) & 1U));
    const Word upper = shift_right<16>(bits_of(select(hn::IsNaN(x.v), from_bits(0x7FC00000U), carried)));
    hn::StoreU(hn::DemoteTo(halves, hn::BitCast(Integers(), upper.v)), halves, &rounded[column].bits);
  }
  for (; column < width; ++column) rounded[column] = BFloat16::from(values[column]);
}

void add_elements(const float* a, const float* b, Index width, float* sum) {
  for_each_vector(width, [=](auto at) HWY_ATTR { at.store(sum, at.load(a) + at.load(b)); });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(round_to_bf16);
void round_row(const float* values, Index width, BFloat16* rounded) {
  HWY_DYNAMIC_DISPATCH(round_to_bf16)(values, width, rounded);
}

HWY_EXPORT(add_elements);
void add_rows(const float* a, const float* b, Index width, float* sum) {
  HWY_DYNAMIC_DISPATCH(add_elements)(a, b, width, sum);
}

}  // namespace asr::kernels
#endif

#include "asr/kernels/widen.h"

#include <algorithm>
#include <array>

#include "asr/core/context.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/widen.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

template <class Narrow>
void widen_from(const Narrow* values, Index count, float* wide) {
  const hn::Rebind<Narrow, Floats> narrow;
  Index i = 0;
  for (; i + lanes <= count; i += lanes)
    hn::StoreU(hn::PromoteTo(Floats(), hn::LoadU(narrow, values + i)), Floats(), wide + i);
  std::array<Narrow, lanes> rest{};
  std::array<float, lanes> wide_rest{};
  std::copy(values + i, values + count, rest.begin());
  hn::StoreU(hn::PromoteTo(Floats(), hn::LoadU(narrow, rest.data())), Floats(), wide_rest.data());
  std::copy_n(wide_rest.begin(), count - i, wide + i);
}

void widen_values(InputView values, Index count, float* wide) {
  if (values.type == DType::f16) {
    widen_from(static_cast<const hwy::float16_t*>(values.data), count, wide);
  } else {
    widen_from(static_cast<const hwy::bfloat16_t*>(values.data), count, wide);
  }
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(widen_values);
void widen(InputView values, Index count, float* wide) {
  HWY_DYNAMIC_DISPATCH(widen_values)(values, count, wide);
}

Tensor widened(const Tensor& host) {
  if (!host.defined() || host.dtype() == DType::f32) return host;
  Context ctx(Device::cpu(), {.pool = PoolPolicy::unpooled, .threads = 1});
  Tensor wide = Tensor::empty(ctx, host.shape());
  widen(host, host.elements(), wide.data());
  return wide;
}

}  // namespace asr::kernels
#endif

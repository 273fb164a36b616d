#include "asr/kernels/widen.h"

#include <algorithm>
#include <array>

#include "asr/core/context.h"
#include "asr/kernels/parallel.h"
#include "cpu/int8/matrix.h"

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

Tensor widened(const Tensor& host, int threads) {
  if (!host.defined() || host.dtype() == DType::f32) return host;
  Context ctx(Device::cpu(), {.pool = PoolPolicy::unpooled, .threads = 1});
  Tensor wide = Tensor::empty(ctx, host.shape());
  if (host.dtype() != DType::int8) {
    widen(host, host.elements(), wide.data());
    return wide;
  }
  const cpu::Int8Matrix matrix(host.raw(), Int8Layout::of(host.shape()));
  parallel_for(threads, matrix.layout.panels(), [&](Index panel) {
    const Index first = panel * Int8Layout::panel_width;
    for (Index row = first; row < std::min(first + Int8Layout::panel_width, matrix.layout.outputs); ++row)
      dequantize_row(matrix, row, wide.data() + (row * matrix.layout.inputs));
  });
  return wide;
}

Tensor rounded_to_bf16(const Tensor& host) {
  const Tensor wide = widened(host);
  Context ctx(Device::cpu(), {.pool = PoolPolicy::unpooled, .threads = 1});
  Tensor rounded = Tensor::empty(ctx, host.shape(), DType::bf16);
  std::transform(wide.data(), wide.data() + wide.elements(), rounded.data<BFloat16>(), BFloat16::from);
  return rounded;
}

}  // namespace asr::kernels
#endif

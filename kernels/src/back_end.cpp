#include <fmt/format.h>

#include "asr/core/gpus.h"
#include "asr/core/precision.h"
#include "asr/kernels/fused.h"
#include "back_ends.h"

namespace asr::kernels {

BackEndInfo start_back_end(Context& ctx) {
  if constexpr (built_with_cuda) {
    if (ctx.device().kind == Device::Kind::cuda) return cuda::start(ctx);
  }
  return cpu::start(ctx);
}

DType activation_type(Context& ctx) {
  if constexpr (built_with_cuda) {
    if (ctx.device().kind == Device::Kind::cuda) return cuda::operand_type(ctx);
  }
  return DType::f32;
}

bool attends_on_tensor_cores(Context& ctx) {
  if constexpr (built_with_cuda) {
    if (ctx.device().kind == Device::Kind::cuda) return cuda::has_bf16_mma(cuda::gpu_of(ctx));
  }
  return false;
}

std::string describe(Context& ctx) {
  const BackEndInfo info = start_back_end(ctx);
  const Precision asked = ctx.requested_precision();
  // Whether a model runs in int8 is settled, and noted, when it is loaded.
  const bool granted = asked == Precision::automatic || asked == Precision::int8 || asked == info.precision;
  return fmt::format("{}, {}, {} matmul{}", to_string(ctx.device()), info.hardware, to_string(info.precision),
                     granted ? "" : fmt::format(" since it has no {}", to_string(asked)));
}

}  // namespace asr::kernels

#include <fmt/format.h>

#include "asr/core/gpus.h"
#include "asr/kernels/fused.h"
#include "back_ends.h"

namespace asr::kernels {
namespace {

std::string_view name_of(Precision precision) {
  if (precision == Precision::tf32) return "tf32";
  return precision == Precision::bf16 ? "bf16" : "f32";
}

}  // namespace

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
  const bool granted = asked == Precision::automatic || asked == info.precision;
  return fmt::format("{}, {}, {} products{}", to_string(ctx.device()), info.hardware, name_of(info.precision),
                     granted ? "" : fmt::format(" since it has no {}", name_of(asked)));
}

}  // namespace asr::kernels

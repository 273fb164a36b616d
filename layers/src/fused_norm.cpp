#include "asr/core/check.h"
#include "asr/core/tape_access.h"
#include "asr/kernels/fused.h"
#include "operands.h"
#include "pointwise_pass.h"

namespace asr {
namespace {

constexpr std::string_view fused_norm_op = "layer_norm";

bool suits_fused_norm(Context& ctx, const Branch& x, const NormWeights& norm, const NormSteps& steps) {
  if (!on_gpu(ctx)) {
    const PointwiseSteps& after = steps.after;
    return ctx.tape() == nullptr && steps.before.residual != nullptr && after.residual == nullptr &&
           after.activation == kernels::Activation::none && after.scale == 1;
  }
  const auto values_of = [](const Sequence* residual) {
    return residual != nullptr ? residual->values.raw() : nullptr;
  };
  return kernels::FusedNorm::suits(x.values.width()) && x.bias.elements() % 8 == 0 &&
         std::ranges::all_of(
             std::array{x.values.values.raw(), x.bias.raw(), norm.scale.raw(), norm.shift.raw(),
                        values_of(steps.before.residual), values_of(steps.after.residual)},
             kernels::is_aligned);
}

// The unfused version of fused_layer_norm. Each tensor is released once it has been read, so at most two are
// held.
Normalized composed_norm(Context& ctx, Branch x, const NormWeights& norm, const NormSteps& steps) {
  Sequence sum = fused_pointwise(ctx, fused_norm_op, x, steps.before);
  x.values.values = {};
  Sequence y = layer_norm(ctx, sum, norm.scale, norm.shift, norm.epsilon);
  if (!steps.wants_sum) sum.values = {};
  y = fused_pointwise(ctx, fused_norm_op, y, steps.after);
  return {y, sum, y};
}

}  // namespace

Normalized fused_layer_norm(Context& ctx, Branch x, const NormWeights& norm, const NormSteps& steps) {
  require_activations(ctx, fused_norm_op, x.values);
  if (!suits_fused_norm(ctx, x, norm, steps)) return composed_norm(ctx, std::move(x), norm, steps);
  const Shape& shape = x.values.values.shape();
  require_tensor(ctx, fused_norm_op, "the scale", norm.scale, {shape[2]});
  require_tensor(ctx, fused_norm_op, "the shift", norm.shift, {shape[2]});
  const PointwisePass before(ctx, fused_norm_op, x.values, x.bias, steps.before);
  const PointwisePass after(ctx, fused_norm_op, x.values, {}, steps.after);
  const auto describe = [before = before.for_backward(), after = after.for_backward(), norm] {
    return kernels::FusedNorm{before.describe(), after.describe(), norm.epsilon, norm.scale.data(),
                              norm.shift.data()};
  };
  Tape* tape = Tape::recording(
      ctx, {x.values.values, x.bias, before.residual(), after.residual(), norm.scale, norm.shift});

  Tensor sum =
      steps.wants_sum || (tape != nullptr && !before.only_adds_bias()) ? Tensor::empty(ctx, shape) : Tensor();
  Tensor y = Tensor::empty(ctx, shape, type_for(ctx, steps.after.output_type));
  const DType operand_type = type_for(ctx, OutputType::matmul_input);
  Tensor rounded =
      steps.wants_operand && y.dtype() != operand_type ? Tensor::empty(ctx, shape, operand_type) : Tensor();
  const Tensor moments = Tensor::empty(ctx, {shape[0], shape[1], 2});
  launch(ctx, kernels::FusedNormForward{describe(), x.values.values, before.residual().data(),
                                        after.residual().data(), sum.data(), y, rounded, moments.data()});

  if (tape != nullptr) {
    const Gradient dy = y.track();
    const Gradient dsum = steps.wants_sum ? sum.track() : Gradient();
    TapeAccess::share_gradient(rounded, y);
    tape->record({dy, dsum}, [=, &ctx, input = sum.defined() ? Tensor() : x.values.values,
                              dx = x.values.values.gradient(), dbias = x.bias.gradient(),
                              dbefore = before.residual().gradient(), dafter = after.residual().gradient()] {
      launch_on_gpu(
          ctx,
          kernels::FusedNormBackward{
              describe(), input, sum.data(), moments.data(), dy.reached() ? dy.tensor(ctx) : Tensor(),
              dsum.reached() ? dsum.data(ctx) : nullptr, gradient_output(ctx, dafter),
              gradient_output(ctx, dbefore), gradient_output(ctx, dx), dbias.data(ctx),
              norm.scale.gradient().data(ctx), norm.shift.gradient().data(ctx), pending_sums(ctx, *tape)});
    });
  }
  const Lengths& lengths = x.values.lengths;
  return {
      {y, lengths}, {steps.wants_sum ? sum : Tensor(), lengths}, {rounded.defined() ? rounded : y, lengths}};
}

}  // namespace asr

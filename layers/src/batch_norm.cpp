#include "asr/layers/batch_norm.h"

#include "asr/core/check.h"
#include "asr/kernels/batch_norm.h"
#include "operands.h"

namespace asr {

Sequence frozen_batch_norm(Context& ctx, const Branch& x, const BatchNormWeights& norm,
                           const PointwiseSteps& steps) {
  constexpr std::string_view op = "batch_norm";
  require_activations(ctx, op, x.values);
  require(steps.dropout == 0 && steps.residual == nullptr && steps.scale == 1,
          "batch_norm: only an activation can be fused into it");
  const Index width = x.values.width();
  require_tensor(ctx, op, "the mean", norm.mean, {width});
  require_tensor(ctx, op, "the variance", norm.variance, {width});
  require_tensor(ctx, op, "the scale", norm.scale, {width});
  require_tensor(ctx, op, "the shift", norm.shift, {width});
  if (x.bias.defined()) require_tensor(ctx, op, "the bias", x.bias, {width});

  const auto describe = [=, function = steps.activation, ceiling = steps.ceiling] {
    return kernels::FrozenBatchNorm{.frames = kernels::frames_of(x.values),
                                    .width = width,
                                    .function = function,
                                    .ceiling = ceiling,
                                    .epsilon = norm.epsilon,
                                    .bias = x.bias.data(),
                                    .mean = norm.mean.data(),
                                    .variance = norm.variance.data(),
                                    .scale = norm.scale.data(),
                                    .shift = norm.shift.data()};
  };
  const Tensor& input = x.values.values;
  Sequence y{Tensor::empty(ctx, input.shape(), type_for(ctx, steps.output_type)), x.values.lengths};
  launch(ctx, kernels::FrozenBatchNormForward{describe(), input, y.values});

  if (Tape* tape = Tape::recording(ctx, {input, x.bias, norm.scale, norm.shift})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx, dbias = x.bias.gradient()] {
      launch(ctx,
             kernels::FrozenBatchNormBackward{
                 describe(), input, dy.tensor(ctx), gradient_output(ctx, input.gradient()), dbias.data(ctx),
                 norm.scale.gradient().data(ctx), norm.shift.gradient().data(ctx), pending_sums(ctx, *tape)});
    });
  }
  return y;
}

FrozenBatchNorm::FrozenBatchNorm(Parameters& parameters, const std::string& name, Index width, float epsilon)
    : scale_(&parameters.add(name + ".scale", {width}, {.centre = 1})),
      shift_(&parameters.add(name + ".shift", {width}, {})),
      mean_(&parameters.add(name + ".mean", {width}, {})),
      variance_(&parameters.add(name + ".variance", {width}, {.centre = 1})),
      epsilon_(epsilon) {
  parameters.freeze(mean_->name);
  parameters.freeze(variance_->name);
}

Sequence FrozenBatchNorm::operator()(Context& ctx, const Branch& x, const PointwiseSteps& steps) const {
  return frozen_batch_norm(ctx, x, {mean_->value, variance_->value, scale_->value, shift_->value, epsilon_},
                           steps);
}

}  // namespace asr

#include "asr/layers/linear.h"

#include "asr/core/check.h"
#include "asr/kernels/linear.h"
#include "operands.h"

namespace asr {
namespace {

Sequence multiply_frames(Context& ctx, const Sequence& x, const Weight& weight, const Tensor& bias,
                         DType type, kernels::FusedActivation activation = {}) {
  require_activations(ctx, "linear", x);
  const Tensor& values = weight.values();
  require(values.shape().rank() == 2 && values.elements() > 0,
          "linear: the weight must be [outputs, inputs], not {}", values.shape());
  const Index outputs = values.dim(0);
  require_matrix(ctx, "linear", weight, {outputs, x.width()});
  require(values.dtype() == DType::f32 || !values.gradient(),
          "linear: only an f32 weight can be trained, not {}", to_string(values.dtype()));
  if (bias.defined()) require_tensor(ctx, "linear", "the bias", bias, {outputs});

  const Sequence operand{as_operand(ctx, x), x.lengths};
  const auto shape = [operand, outputs] {
    return kernels::LinearShape{kernels::frames_of(operand), operand.width(), outputs};
  };
  Sequence y{Tensor::empty(ctx, {x.batch(), x.time(), outputs}, type), x.lengths};
  const Weight::Adapter adapter = weight.adapter();
  const Tensor down = adapter ? adapter.down->values() : Tensor();
  const Tensor up = adapter ? adapter.up->values() : Tensor();
  const Tensor projected =
      adapter ? Tensor::empty(ctx, {x.batch(), x.time(), down.dim(0)}, kernels::activation_type(ctx))
              : Tensor();
  const auto low_rank = [adapter, projected] {
    return adapter
               ? kernels::LowRank{projected.dim(2), adapter.down->view(), adapter.up->view(), projected.raw()}
               : kernels::LowRank();
  };
  launch(ctx, kernels::LinearForward{shape(), operand.values, weight.view(), bias.data(), y.values,
                                     activation, low_rank()});

  if (Tape* tape = Tape::recording(ctx, {x.values, values, bias, down, up})) {
    require(!adapter || (down.gradient() && up.gradient()), "linear: an adapter cannot be frozen");
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx, dx = x.values.gradient()] {
      launch(ctx, kernels::LinearBackward{shape(), operand.values, weight.view(), dy.tensor(ctx),
                                          gradient_output(ctx, dx), weight.values().gradient().data(ctx),
                                          bias.gradient().data(ctx), low_rank(), down.gradient().data(ctx),
                                          up.gradient().data(ctx)});
    });
  }
  return y;
}

}  // namespace

Sequence linear(Context& ctx, const Sequence& x, const Tensor& weight, const Tensor& bias) {
  require_sequence(ctx, "linear", x);
  return linear_in_f32(ctx, x, weight, bias);
}

Sequence linear_in_f32(Context& ctx, const Sequence& x, const Weight& weight, const Tensor& bias) {
  return multiply_frames(ctx, x, weight, bias, DType::f32);
}

Sequence as_matmul_input(Context& ctx, const Sequence& x) { return {as_operand(ctx, x), x.lengths}; }

Branch linear_branch(Context& ctx, const Sequence& x, const Weight& weight, const Tensor& bias) {
  if (!on_gpu(ctx)) return linear_in_f32(ctx, x, weight, bias);
  return {multiply_frames(ctx, x, weight, {}, type_for(ctx, OutputType::matmul_input)), bias};
}

Linear::Linear(Parameters& parameters, const std::string& name, Index inputs, Index outputs, bool bias)
    : weight_(&WeightAccess::add_matrix(parameters, name + ".weight", inputs, outputs)),
      bias_(bias ? &parameters.add(name + ".bias", {outputs}, parameters.for_biases(inputs)) : nullptr) {}

Sequence Linear::operator()(Context& ctx, const Sequence& x) const {
  require_sequence(ctx, "linear", x);
  return linear_in_f32(ctx, x, *weight_, value_of(bias_));
}

std::array<Tensor, 2> ModuleAccess::weights_of(const Linear& linear) {
  return {linear.weight_->values(), value_of(linear.bias_)};
}

Sequence ModuleAccess::activated(Context& ctx, const Linear& linear, const Sequence& x,
                                 const PointwiseSteps& steps) {
  if (const auto activation = as_fused_activation(*linear.weight_, steps))
    return multiply_frames(ctx, x, *linear.weight_, value_of(linear.bias_), DType::f32, *activation);
  return fused_pointwise(ctx, steps.layer, branch(ctx, linear, x), steps);
}

Branch ModuleAccess::branch(Context& ctx, const Linear& linear, const Sequence& x) {
  return linear_branch(ctx, x, *linear.weight_, value_of(linear.bias_));
}

}  // namespace asr

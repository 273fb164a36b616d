#include "asr/layers/pointwise.h"

#include "asr/core/check.h"
#include "asr/kernels/glu.h"
#include "operands.h"
#include "pointwise_pass.h"

namespace asr {

using kernels::Activation;

PointwisePass::PointwisePass(Context& ctx, std::string_view op, const Sequence& x, Tensor bias,
                             const PointwiseSteps& steps)
    : lengths_(x.lengths),
      shape_(x.values.shape()),
      bias_(std::move(bias)),
      function_(steps.activation),
      dropout_(ctx, op, steps.dropout, steps.layer, x.batch()),
      ceiling_(steps.ceiling),
      scale_(steps.scale) {
  if (steps.residual == nullptr) return;
  require_tensor(ctx, op, "the second input", steps.residual->values, shape_);
  require(steps.residual->lengths == lengths_, "{}: the inputs have different lengths", op);
  residual_ = steps.residual->values;
}

PointwisePass PointwisePass::for_backward() const {
  PointwisePass copy = *this;
  copy.residual_ = {};
  return copy;
}

kernels::Pointwise PointwisePass::describe() const {
  return {kernels::frames_of(lengths_, shape_[1]), shape_[2], function_, dropout_.mask(), ceiling_, scale_,
          {bias_.data(), bias_.elements()}};
}

Sequence fused_pointwise(Context& ctx, std::string_view op, const Branch& x, const PointwiseSteps& steps) {
  require_activations(ctx, op, x.values);
  const Tensor& input = x.values.values;
  const PointwisePass pass(ctx, op, x.values, x.bias, steps);
  if (pass.only_adds_bias() && x.is_finished &&
      (input.dtype() == DType::f32 || steps.output_type == OutputType::matmul_input))
    return x.values;

  Sequence y{Tensor::empty(ctx, input.shape(), type_for(ctx, steps.output_type)), x.values.lengths};
  launch(ctx, kernels::PointwiseForward{pass.describe(), input, pass.residual().data(), y.values});

  if (Tape* tape = Tape::recording(ctx, {input, x.bias, pass.residual()})) {
    const Gradient dy = y.values.track();
    tape->record(
        {dy}, [&ctx, tape, dy, own = pass.for_backward(), saved = pass.activates() ? input : Tensor(),
               dx = input.gradient(), dresidual = pass.residual().gradient(), dbias = x.bias.gradient()] {
          launch(ctx, kernels::PointwiseBackward{own.describe(), saved, dy.tensor(ctx),
                                                 gradient_output(ctx, dresidual), gradient_output(ctx, dx),
                                                 dbias.data(ctx), pending_sums(ctx, *tape)});
        });
  }
  return y;
}

Sequence relu(Context& ctx, const Sequence& x) { return fused_pointwise(ctx, "relu", x, {Activation::relu}); }

Sequence clipped_relu(Context& ctx, const Sequence& x) {
  return fused_pointwise(ctx, "clipped_relu", x, {Activation::clipped_relu});
}

Sequence tanh(Context& ctx, const Sequence& x) { return fused_pointwise(ctx, "tanh", x, {Activation::tanh}); }

Sequence sigmoid(Context& ctx, const Sequence& x) {
  return fused_pointwise(ctx, "sigmoid", x, {Activation::sigmoid});
}

Sequence gelu(Context& ctx, const Sequence& x) { return fused_pointwise(ctx, "gelu", x, {Activation::gelu}); }

Sequence silu(Context& ctx, const Sequence& x) { return fused_pointwise(ctx, "silu", x, {Activation::silu}); }

Sequence glu(Context& ctx, const Sequence& x) {
  require_sequence(ctx, "glu", x);
  require(x.width() % 2 == 0, "glu: cannot halve a frame of {}", x.width());
  const Index width = x.width() / 2;
  Sequence y{Tensor::empty(ctx, {x.batch(), x.time(), width}), x.lengths};
  launch(ctx, kernels::GluForward{kernels::frames_of(x), width, x.values.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx, kernels::GluBackward{kernels::frames_of(x), width, x.values.data(), dy.data(ctx),
                                       x.values.gradient().data(ctx)});
    });
  }
  return y;
}

Sequence add(Context& ctx, const Sequence& a, const Sequence& b) {
  return fused_pointwise(ctx, "add", a, {.residual = &b});
}

Sequence dropout(Context& ctx, const Sequence& x, float rate, std::string_view layer) {
  return fused_pointwise(ctx, "dropout", x, {.dropout = rate, .layer = layer});
}

}  // namespace asr

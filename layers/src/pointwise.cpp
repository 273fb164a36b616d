#include "asr/layers/pointwise.h"

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/glu.h"
#include "asr/layers/fused_pointwise.h"
#include "dropout.h"

namespace asr {
namespace {

using kernels::Activation;

void require_fit(const Context& ctx, std::string_view op, const Sequence& x, const PointwiseSteps& steps) {
  require_sequence(ctx, op, x);
  if (steps.residual == nullptr) return;
  require_tensor(ctx, op, "the second input", steps.residual->values, x.values.shape());
  require(steps.residual->lengths == x.lengths, "{}: the inputs have different lengths", op);
}

}  // namespace

Sequence fused_pointwise(Context& ctx, std::string_view op, const Sequence& x, const PointwiseSteps& steps) {
  require_fit(ctx, op, x, steps);
  const Dropout drop(ctx, op, steps.dropout, steps.layer, x.batch());
  const Tensor residual = steps.residual != nullptr ? steps.residual->values : Tensor();
  const bool activates = steps.activation != Activation::none;
  if (!activates && !drop.acts() && !residual.defined() && steps.scale == 1) return x;

  const auto describe = [lengths = x.lengths, shape = x.values.shape(), function = steps.activation,
                         ceiling = steps.ceiling, scale = steps.scale, drop] {
    return kernels::Pointwise{
        kernels::frames_of(lengths, shape[1]), shape[2], function, drop.mask(), ceiling, scale};
  };
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  launch(ctx, kernels::PointwiseForward{describe(), x.values.data(), residual.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values, residual})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [&ctx, describe, dy, input = activates ? x.values : Tensor(), dx = x.values.gradient(),
                        dresidual = residual.gradient()] {
      launch(ctx, kernels::PointwiseBackward{describe(), input.data(), dy.data(ctx), dx.data(ctx),
                                             dresidual.data(ctx)});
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

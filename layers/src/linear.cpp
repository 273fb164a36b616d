#include "asr/layers/linear.h"

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/linear.h"

namespace asr {

Sequence linear(Context& ctx, const Sequence& x, const Tensor& weight, const Tensor& bias) {
  require_sequence(ctx, "linear", x);
  require(weight.shape().rank() == 2 && weight.elements() > 0,
          "linear: the weight must be [outputs, inputs], not {}", weight.shape());
  const Index outputs = weight.dim(0);
  require_tensor(ctx, "linear", "the weight", weight, {outputs, x.width()});
  if (bias.defined()) require_tensor(ctx, "linear", "the bias", bias, {outputs});

  const auto shape = [x, outputs] { return kernels::LinearShape{kernels::frames_of(x), x.width(), outputs}; };
  Sequence y{Tensor::empty(ctx, {x.batch(), x.time(), outputs}), x.lengths};
  launch(ctx, kernels::LinearForward{shape(), x.values.data(), weight.data(), bias.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values, weight, bias})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx, kernels::LinearBackward{shape(), x.values.data(), weight.data(), dy.data(ctx),
                                          x.values.gradient().data(ctx), weight.gradient().data(ctx),
                                          bias.gradient().data(ctx)});
    });
  }
  return y;
}

Linear::Linear(Parameters& parameters, const std::string& name, Index inputs, Index outputs)
    : weight_(&parameters.add(name + ".weight", {outputs, inputs}, parameters.for_weights(inputs, outputs))),
      bias_(&parameters.add(name + ".bias", {outputs}, parameters.for_biases(inputs))) {}

Sequence Linear::operator()(Context& ctx, const Sequence& x) const {
  return linear(ctx, x, weight_->value, bias_->value);
}

}  // namespace asr

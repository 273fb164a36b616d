#include "asr/layers/pointwise.h"

#include <numeric>

#include "asr/core/check.h"
#include "asr/core/random.h"
#include "asr/core/tape.h"
#include "asr/layers/fused_pointwise.h"

namespace asr {
namespace {

using kernels::Activation;

Tensor utterance_indices(Context& ctx, Index batch) {
  std::vector<std::int64_t> indices = ctx.random().utterances;
  if (indices.empty()) {
    indices.resize(batch);
    std::iota(indices.begin(), indices.end(), 0);
  }
  require(std::ssize(indices) == batch, "dropout: the random state names {} utterances, but the batch has {}",
          indices.size(), batch);
  return Tensor::from_host(ctx, {batch}, indices);
}

void require_fit(const Context& ctx, std::string_view op, const Sequence& x, const PointwiseSteps& steps) {
  require_sequence(ctx, op, x);
  require(steps.dropout >= 0 && steps.dropout < 1, "{}: the rate must be at least 0 and below 1, not {}", op,
          steps.dropout);
  if (steps.residual == nullptr) return;
  require_tensor(ctx, op, "the second input", steps.residual->values, x.values.shape());
  require(steps.residual->lengths == x.lengths, "{}: the inputs have different lengths", op);
}

}  // namespace

Sequence fused_pointwise(Context& ctx, std::string_view op, const Sequence& x, const PointwiseSteps& steps) {
  require_fit(ctx, op, x, steps);
  const float rate = ctx.tape() != nullptr ? steps.dropout : 0;
  const Tensor residual = steps.residual != nullptr ? steps.residual->values : Tensor();
  const bool activates = steps.activation != Activation::none;
  if (!activates && rate == 0 && !residual.defined()) return x;

  const auto describe = [lengths = x.lengths, shape = x.values.shape(), function = steps.activation,
                         ceiling = steps.ceiling, rate,
                         key = Random(ctx.random().seed).fork(ctx.random().step).fork(steps.layer).key(),
                         utterances = rate > 0 ? utterance_indices(ctx, x.batch()) : Tensor()] {
    return kernels::Pointwise{kernels::frames_of(lengths, shape[1]),
                              shape[2],
                              function,
                              {rate, key, utterances.data<std::int64_t>()},
                              ceiling};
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

Sequence add(Context& ctx, const Sequence& a, const Sequence& b) {
  return fused_pointwise(ctx, "add", a, {.residual = &b});
}

Sequence dropout(Context& ctx, const Sequence& x, float rate, std::string_view layer) {
  return fused_pointwise(ctx, "dropout", x, {.dropout = rate, .layer = layer});
}

}  // namespace asr

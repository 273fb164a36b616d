#include "asr/layers/pointwise.h"

#include <numeric>

#include "asr/core/check.h"
#include "asr/core/random.h"
#include "asr/core/tape.h"
#include "asr/kernels/pointwise.h"

namespace asr {
namespace {

using kernels::frames_of;

Sequence activate(Context& ctx, std::string_view op, kernels::Activation function, const Sequence& x) {
  require_sequence(ctx, op, x);
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  launch(ctx,
         kernels::ActivationForward{function, frames_of(x), x.width(), x.values.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx, kernels::ActivationBackward{function, frames_of(x), x.width(), x.values.data(),
                                              dy.data(ctx), x.values.gradient().data(ctx)});
    });
  }
  return y;
}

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

}  // namespace

Sequence relu(Context& ctx, const Sequence& x) { return activate(ctx, "relu", kernels::Activation::relu, x); }

Sequence clipped_relu(Context& ctx, const Sequence& x) {
  return activate(ctx, "clipped_relu", kernels::Activation::clipped_relu, x);
}

Sequence tanh(Context& ctx, const Sequence& x) { return activate(ctx, "tanh", kernels::Activation::tanh, x); }

Sequence sigmoid(Context& ctx, const Sequence& x) {
  return activate(ctx, "sigmoid", kernels::Activation::sigmoid, x);
}

Sequence add(Context& ctx, const Sequence& a, const Sequence& b) {
  require_sequence(ctx, "add", a);
  require_tensor(ctx, "add", "the second input", b.values, a.values.shape());
  require(a.lengths == b.lengths, "add: the inputs have different lengths");
  Sequence y{Tensor::empty(ctx, a.values.shape()), a.lengths};
  launch(ctx,
         kernels::AddForward{frames_of(a), a.width(), a.values.data(), b.values.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {a.values, b.values})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [&ctx, dy, lengths = a.lengths, da = a.values.gradient(), db = b.values.gradient()] {
      const Sequence upstream{dy.tensor(ctx), lengths};
      launch(ctx, kernels::AddBackward{frames_of(upstream), upstream.width(), upstream.values.data(),
                                       da.data(ctx), db.data(ctx)});
    });
  }
  return y;
}

Sequence dropout(Context& ctx, const Sequence& x, float rate, std::string_view layer) {
  require_sequence(ctx, "dropout", x);
  require(rate >= 0 && rate < 1, "dropout: the rate must be at least 0 and below 1, not {}", rate);
  if (ctx.tape() == nullptr || rate == 0) return x;

  const std::uint64_t key = Random(ctx.random().seed).fork(ctx.random().step).fork(layer).key();
  const auto mask = [&ctx, rate, key, lengths = x.lengths, utterances = utterance_indices(ctx, x.batch())](
                        const Tensor& from, const Tensor& to, bool accumulate) {
    launch(ctx, kernels::Dropout{frames_of(lengths, from.dim(1)), from.dim(2), rate, key,
                                 utterances.data<std::int64_t>(), from.data(), to.data(), accumulate});
  };
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  mask(x.values, y.values, false);

  if (Tape* tape = Tape::recording(ctx, {x.values})) {
    const Gradient dy = y.values.track();
    tape->record({dy},
                 [&ctx, mask, dy, dx = x.values.gradient()] { mask(dy.tensor(ctx), dx.tensor(ctx), true); });
  }
  return y;
}

}  // namespace asr

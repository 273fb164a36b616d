#include "asr/layers/normalization.h"

#include "asr/core/check.h"
#include "asr/core/tape.h"
#include "asr/kernels/group_norm.h"
#include "asr/kernels/layer_norm.h"
#include "asr/kernels/log_softmax.h"
#include "asr/layers/fused.h"

namespace asr {

using kernels::frames_of;

Sequence layer_norm(Context& ctx, const Sequence& x, const Tensor& scale, const Tensor& shift,
                    float epsilon) {
  require_sequence(ctx, "layer_norm", x);
  require_tensor(ctx, "layer_norm", "the scale", scale, {x.width()});
  require_tensor(ctx, "layer_norm", "the shift", shift, {x.width()});
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  const Tensor moments = Tensor::empty(ctx, {x.batch(), x.time(), 2});
  launch(ctx, kernels::LayerNormForward{frames_of(x), x.width(), epsilon, x.values.data(), scale.data(),
                                        shift.data(), y.values.data(), moments.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values, scale, shift})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx, kernels::LayerNormBackward{frames_of(x), x.width(), x.values.data(), scale.data(),
                                             moments.data(), dy.data(ctx), x.values.gradient().data(ctx),
                                             scale.gradient().data(ctx), shift.gradient().data(ctx)});
    });
  }
  return y;
}

Sequence group_norm(Context& ctx, const Sequence& x, const Tensor& scale, const Tensor& shift, Index groups,
                    float epsilon) {
  require_sequence(ctx, "group_norm", x);
  require(groups > 0 && x.width() % groups == 0, "group_norm: {} groups do not divide {} channels", groups,
          x.width());
  require_tensor(ctx, "group_norm", "the scale", scale, {x.width()});
  require_tensor(ctx, "group_norm", "the shift", shift, {x.width()});
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  const Tensor moments = Tensor::empty(ctx, {x.batch(), 2, x.width()});
  launch(ctx, kernels::GroupNormForward{{frames_of(x), x.width(), groups},
                                        epsilon,
                                        x.values.data(),
                                        scale.data(),
                                        shift.data(),
                                        y.values.data(),
                                        moments.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values, scale, shift})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [=, &ctx] {
      launch(ctx, kernels::GroupNormBackward{{frames_of(x), x.width(), groups},
                                             x.values.data(),
                                             scale.data(),
                                             moments.data(),
                                             dy.data(ctx),
                                             x.values.gradient().data(ctx),
                                             scale.gradient().data(ctx),
                                             shift.gradient().data(ctx)});
    });
  }
  return y;
}

Sequence log_softmax(Context& ctx, const Sequence& x) {
  require_sequence(ctx, "log_softmax", x);
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  launch(ctx, kernels::LogSoftmaxForward{frames_of(x), x.width(), x.values.data(), y.values.data()});

  if (Tape* tape = Tape::recording(ctx, {x.values})) {
    const Gradient dy = y.values.track();
    tape->record({dy}, [&ctx, y, dy, dx = x.values.gradient()] {
      launch(ctx, kernels::LogSoftmaxBackward{frames_of(y), y.width(), y.values.data(), dy.data(ctx),
                                              dx.data(ctx)});
    });
  }
  return y;
}

LayerNorm::LayerNorm(Parameters& parameters, const std::string& name, Index width, float epsilon)
    : scale_(&parameters.add(name + ".scale", {width}, {.centre = 1})),
      shift_(&parameters.add(name + ".shift", {width}, {})),
      epsilon_(epsilon) {}

Sequence LayerNorm::operator()(Context& ctx, const Sequence& x) const {
  return layer_norm(ctx, x, scale_->value, shift_->value, epsilon_);
}

NormWeights ModuleAccess::weights_of(const LayerNorm& norm) {
  return {norm.scale_->value, norm.shift_->value, norm.epsilon_};
}

NormWeights ModuleAccess::weights_of(const GroupNorm& norm) {
  return {norm.scale_->value, norm.shift_->value, norm.epsilon_, norm.groups_};
}

GroupNorm::GroupNorm(Parameters& parameters, const std::string& name, Index width, Index groups,
                     float epsilon)
    : scale_(&parameters.add(name + ".scale", {width}, {.centre = 1})),
      shift_(&parameters.add(name + ".shift", {width}, {})),
      groups_(groups),
      epsilon_(epsilon) {}

Sequence GroupNorm::operator()(Context& ctx, const Sequence& x) const {
  return group_norm(ctx, x, scale_->value, shift_->value, groups_, epsilon_);
}

}  // namespace asr

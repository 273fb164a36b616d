#pragma once

#include "asr/layers/fused.h"
#include "dropout.h"

namespace asr {

/// A `PointwiseSteps` validated against one input. It owns everything that the kernel's arguments point to.
class PointwisePass {
 public:
  /// `x` gives the shape and the lengths.
  PointwisePass(Context& ctx, std::string_view op, const Sequence& x, Tensor bias,
                const PointwiseSteps& steps);

  bool activates() const { return function_ != kernels::Activation::none; }

  bool only_adds_bias() const {
    return !activates() && !dropout_.acts() && !residual_.defined() && scale_ == 1;
  }
  const Tensor& residual() const { return residual_; }
  /// A copy without the residual's values, which the backward pass does not need.
  PointwisePass for_backward() const;

  kernels::Pointwise describe() const;

 private:
  Lengths lengths_;
  Shape shape_;
  Tensor bias_;
  kernels::Activation function_;
  Dropout dropout_;
  Tensor residual_;
  float ceiling_;
  float scale_;
};

}  // namespace asr

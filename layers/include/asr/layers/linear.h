#pragma once

#include <string>

#include "asr/core/sequence.h"
#include "asr/layers/parameters.h"

namespace asr {

/// A linear layer: x weight^T + bias. `weight` is [outputs, inputs]; `bias` is [outputs], or undefined for no
/// bias.
Sequence linear(Context& ctx, const Sequence& x, const Tensor& weight, const Tensor& bias = {});

class Linear {
 public:
  Linear(Parameters& parameters, const std::string& name, Index inputs, Index outputs, bool bias = true);

  Sequence operator()(Context& ctx, const Sequence& x) const;

 private:
  friend struct ModuleAccess;

  const Weight* weight_;
  const Parameter* bias_;  // null if the layer has no bias
};

}  // namespace asr

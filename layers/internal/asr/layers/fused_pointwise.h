#pragma once

#include <string_view>

#include "asr/core/sequence.h"
#include "asr/kernels/pointwise.h"

namespace asr {

struct PointwiseSteps {
  kernels::Activation activation = kernels::Activation::none;
  float dropout = 0;
  std::string_view layer;  ///< Keys the dropout mask.
  const Sequence* residual = nullptr;
  float ceiling = kernels::usual_ceiling;
  float scale = 1;
};

/// residual + scale * dropout(activation(x)), in one pass over memory each way. Errors name `op`.
Sequence fused_pointwise(Context& ctx, std::string_view op, const Sequence& x, const PointwiseSteps& steps);

}  // namespace asr

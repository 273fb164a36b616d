#pragma once

#include "asr/layers/fused.h"

namespace asr {

/// Each tensor is [width].
struct BatchNormWeights {
  Tensor mean;
  Tensor variance;
  Tensor scale;
  Tensor shift;
  float epsilon = 1e-5F;
};

/// Batch norm with fixed statistics, as PyTorch's is in eval mode, and then the activation. It is a fused op:
/// see fused.h. The statistics get no gradient. `steps` must have no dropout, residual or scale.
Sequence frozen_batch_norm(Context& ctx, const Branch& x, const BatchNormWeights& norm,
                           const PointwiseSteps& steps);

/// A batch norm whose running statistics come from a pretrained model and never change, so that an utterance
/// gives the same result in any batch. Its scale and shift are trained.
class FrozenBatchNorm {
 public:
  FrozenBatchNorm(Parameters& parameters, const std::string& name, Index width, float epsilon);

  Sequence operator()(Context& ctx, const Branch& x, const PointwiseSteps& steps) const;

 private:
  const Parameter* scale_;
  const Parameter* shift_;
  const Parameter* mean_;
  const Parameter* variance_;
  float epsilon_;
};

}  // namespace asr

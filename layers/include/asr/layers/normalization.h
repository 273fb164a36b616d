#pragma once

#include <string>

#include "asr/core/sequence.h"
#include "asr/layers/parameters.h"

namespace asr {

/// Layer normalisation of each frame. `scale` and `shift` are [width].
Sequence layer_norm(Context& ctx, const Sequence& x, const Tensor& scale, const Tensor& shift,
                    float epsilon = 1e-5F);

/// Group normalisation. The statistics of each of the `groups` runs of consecutive channels cover all of an
/// utterance's frames.
Sequence group_norm(Context& ctx, const Sequence& x, const Tensor& scale, const Tensor& shift, Index groups,
                    float epsilon = 1e-5F);

/// The log-softmax of each frame.
Sequence log_softmax(Context& ctx, const Sequence& x);

class LayerNorm {
 public:
  LayerNorm(Parameters& parameters, const std::string& name, Index width, float epsilon = 1e-5F);

  Sequence operator()(Context& ctx, const Sequence& x) const;

 private:
  friend struct ModuleAccess;

  const Parameter* scale_;
  const Parameter* shift_;
  float epsilon_;
};

class GroupNorm {
 public:
  GroupNorm(Parameters& parameters, const std::string& name, Index width, Index groups,
            float epsilon = 1e-5F);

  Sequence operator()(Context& ctx, const Sequence& x) const;

 private:
  friend struct ModuleAccess;

  const Parameter* scale_;
  const Parameter* shift_;
  Index groups_;
  float epsilon_;
};

}  // namespace asr

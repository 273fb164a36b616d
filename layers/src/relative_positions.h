#pragma once

// The inputs of Transformer-XL's relative-position attention.

#include <string_view>

#include "asr/kernels/attention.h"
#include "asr/layers/fused.h"
#include "asr/layers/general_attention.h"

namespace asr {

/// Projects the sinusoidal encodings of all the distances within `time` frames, once for a whole batch.
RelativePositions project_positions(Context& ctx, const RelativeWeights& weights, Index time);

/// Throws, naming `op`, unless the tensors suit these queries. An undefined table suits any.
void require_positions(const Context& ctx, std::string_view op, const RelativePositions& positions,
                       const Sequence& queries, Index heads);

kernels::RelativePositions values_of(const RelativePositions& positions);
kernels::RelativeGradients gradients_of(Context& ctx, const RelativePositions& positions);

}  // namespace asr

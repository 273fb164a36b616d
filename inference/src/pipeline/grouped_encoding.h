#pragma once

// A 2-D convolution's output is far wider than those of the later layers, and it would set the peak memory.
// So the CPU runs the first layers on a few utterances at a time, and the rest on a batch that fills their
// matrix multiplications. One fixed window fills them, so such a model runs in groups to its last layer.

#include "asr/models/model.h"

namespace asr {

/// The number of layers at the encoder's start that run on groups of utterances. It is 0 on a GPU.
std::size_t grouped_layers(const Context& ctx, const Model& model);

/// Gives the result of `Model::encode`, for inference only. A group's widest output has at most
/// `group_values` values, unless the group is one utterance.
Sequence encode_in_groups(Context& ctx, const Model& model, const Sequence& features,
                          double group_values = 8e6);

}  // namespace asr

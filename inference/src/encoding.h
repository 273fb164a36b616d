#pragma once

#include <functional>

#include "asr/core/function_ref.h"
#include "asr/data/batch_plan.h"
#include "asr/models/model.h"

namespace asr {

/// Takes a batch's encoding. It may return work that needs only the host, which then runs while a GPU encodes
/// the next batch.
using EncodedVisitor = FunctionRef<std::function<void()>(std::span<const Example>, const Sequence& encoded)>;

/// Runs the encoder over clips, in batches of similar lengths, leaving out those that are digitally silent. A
/// batch that runs out of memory, in `visit` too, is done again in halves. An example's `utterance` is its
/// clip's index.
void for_each_encoded(Context& ctx, const Model& model, std::span<const std::span<const float>> clips,
                      EncodedVisitor visit);

}  // namespace asr

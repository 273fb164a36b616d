#pragma once

#include <span>

#include "asr/core/sequence.h"
#include "asr/losses/labels.h"

namespace asr {

/// The cross-entropy of one label for each frame, summed over each utterance: [batch], from logits before the
/// softmax. A negative label, such as one for a prompt, adds nothing.
Tensor cross_entropy_loss(Context& ctx, const Sequence& logits, std::span<const Labels> labels);

}  // namespace asr

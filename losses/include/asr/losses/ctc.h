#pragma once

#include <optional>
#include <span>

#include "asr/core/sequence.h"
#include "asr/losses/labels.h"

namespace asr {

/// The CTC loss: each utterance's negative log-likelihood, [batch], from logits before the softmax. The blank
/// is the last class by default.
///
/// The loss is +inf where no alignment exists (or it exceeds 1e7), and NaN where a logit is NaN or +inf or
/// the forward and backward likelihoods disagree. Such an utterance adds nothing to the logits' gradient.
Tensor ctc_loss(Context& ctx, const Sequence& logits, std::span<const Labels> labels,
                std::optional<Index> blank = std::nullopt);

/// The same loss, of logits in PyTorch's layout: [time, batch, classes].
Tensor time_major_ctc_loss(Context& ctx, const Tensor& logits, const Lengths& frames,
                           std::span<const Labels> labels, std::optional<Index> blank = std::nullopt);

/// The fewest frames in which CTC can emit these labels: one for each, and a blank between repeats.
Index ctc_frames_needed(const Labels& labels);

}  // namespace asr

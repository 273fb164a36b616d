#pragma once

// The loss of the token-and-duration transducer (TDT), as NeMo and transformers define it.
//
// A TDT's lattice has an RNN-T's nodes (transducer.h). Each node's logits are those of the token classes,
// followed by one for each duration, and the two groups have separate softmaxes. From node (t, u), with
// probability P(token) P(duration d), the next label leads to (t + d, u + 1), and the blank to (t + d, u) if
// d > 0. A path ends with a blank that lands exactly on (T, U).
//
// `durations` are in frames, in increasing order: at most 16 of them, from 0 to 64. Each function returns the
// utterances' negative log-likelihoods, [batch], which are +inf or NaN as an RNN-T's are.

#include "asr/losses/transducer.h"

namespace asr {

struct TdtOptions {
  std::optional<Index> blank;  ///< The blank's class index. The default is the last token class.
  /// Logit under-normalisation: subtracted from each token's log-probability. It favours paths of fewer
  /// steps, and so longer durations. NeMo's recipes use 0.02 to 0.05.
  float sigma = 0;
  float fast_emit = 0;  ///< FastEmit's lambda, as in `TransducerOptions`.
};

/// The TDT loss, fused with the joint network so that the full logits are never stored. The joint's weight
/// and bias have a row for each token class, and then one for each duration.
Tensor fused_tdt_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                      std::span<const Index> durations, const TdtOptions& options = {});

/// The TDT loss of logits (before the softmaxes) in `joint_sum`'s node order: [nodes, classes + durations] or
/// [1, nodes, classes + durations], or padded as for `transducer_loss`. An utterance whose loss is not finite
/// adds nothing to the logits' gradient.
Tensor tdt_loss(Context& ctx, const Tensor& logits, const Lengths& frames, std::span<const Labels> labels,
                std::span<const Index> durations, const TdtOptions& options = {});

}  // namespace asr

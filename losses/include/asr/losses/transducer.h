#pragma once

// Transducer (RNN-T) losses. An utterance of T frames and U labels has a lattice of T x (U + 1) nodes, and
// the predictor has a row for each of the U + 1 positions: before any label, and after each.
//
// Each loss function returns the utterances' negative log-likelihoods, [batch]. A loss is +inf where no path
// exists (or it exceeds 1e7), and NaN where a logit is NaN or +inf or the forward and backward likelihoods
// disagree.

#include <cstdint>
#include <optional>
#include <span>

#include "asr/core/sequence.h"
#include "asr/losses/labels.h"

namespace asr {

struct TransducerOptions {
  std::optional<Index> blank;  ///< The blank's class index. The default is the last class.
  /// FastEmit's lambda. The gradients of label arcs are multiplied by 1 + lambda, which trains a streaming
  /// model to emit sooner. The value of the loss is unchanged.
  float fast_emit = 0;
};

/// A transducer's joint network (joiner) and its inputs. The logits of lattice node (t, u) are weight *
/// activation(encoded[t] + predicted[u]) + bias.
struct Joint {
  enum class Activation : std::uint8_t { tanh, relu };

  Sequence encoded;    ///< [batch, time, width]
  Sequence predicted;  ///< [batch, longest U + 1, width]
  Tensor weight;       ///< [classes, width]
  Tensor bias;         ///< [classes]
  Activation activation = Activation::tanh;
};

/// The exact RNN-T loss, fused with the joint network so that the full logits are never stored. It needs only
/// a few floats for each lattice node, and one tile of logits.
Tensor fused_transducer_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                             const TransducerOptions& options = {});

/// The input for a custom joint network: encoded[t] + predicted[u] for every lattice node, ordered by
/// utterance, then frame, then label position, with no padding. The result is one sequence, [1, nodes,
/// width], which any frame-wise layer accepts.
Sequence joint_sum(Context& ctx, const Sequence& encoded, const Sequence& predicted);

/// The exact RNN-T loss of logits (before the softmax) in `joint_sum`'s node order: [nodes, classes] or [1,
/// nodes, classes]. They may also be padded, as in torchaudio: [batch, time, positions, classes]. An
/// utterance whose loss is not finite adds nothing to the logits' gradient.
Tensor transducer_loss(Context& ctx, const Tensor& logits, const Lengths& frames,
                       std::span<const Labels> labels, const TransducerOptions& options = {});

/// The pruning bounds of pruned RNN-T: the range of label positions that each frame keeps.
struct Band {
  /// Positions kept per frame. An utterance gets more if its labels need them, and at most U + 1.
  Index width = 0;
  Tensor starts;  ///< i32 [batch, time]: the first position that each frame keeps
};

struct CheapLoss {
  Tensor losses;
  Band band;
};

/// The first stage of pruned RNN-T: k2's simple loss, whose trivial joiner gives the logits acoustic[t] +
/// linguistic[u]. Also returns the band that holds most of the alignment probability. Train on this loss
/// together with the pruned loss.
CheapLoss cheap_transducer_loss(Context& ctx, const Sequence& acoustic, const Sequence& linguistic,
                                std::span<const Labels> labels, Index band_width,
                                const TransducerOptions& options = {});

/// The pruned RNN-T loss, as in k2. It sums only the paths inside the band, so it is never below the exact
/// loss.
Tensor pruned_transducer_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                              const Band& band, const TransducerOptions& options = {});

}  // namespace asr

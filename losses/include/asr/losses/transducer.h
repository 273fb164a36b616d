#pragma once

// Transducer (RNN-T) losses. An utterance of T frames and U labels has a lattice of T x (U + 1) nodes, and
// the predictor has a row for each of the U + 1 positions: before any label, and after each.
//
// Each returns the utterances' negative log-likelihoods, [batch]. A loss is +inf where no path exists (or it
// exceeds 1e7), and NaN where a logit is NaN or +inf or the forward and backward likelihoods disagree.

#include <cstdint>
#include <optional>
#include <span>

#include "asr/core/sequence.h"
#include "asr/losses/labels.h"

namespace asr {

struct TransducerOptions {
  std::optional<Index> blank;  ///< The last class by default.
  /// FastEmit: label arcs get 1 + this times their gradient, which makes a model write sooner. The loss is
  /// unchanged.
  float fast_emit = 0;
};

/// The logits of node (t, u) are weight * activation(encoded[t] + predicted[u]) + bias.
struct Joint {
  enum class Activation : std::uint8_t { tanh, relu };

  Sequence encoded;    ///< [batch, time, width]
  Sequence predicted;  ///< [batch, longest U + 1, width]
  Tensor weight;       ///< [classes, width]
  Tensor bias;         ///< [classes]
  Activation activation = Activation::tanh;
};

/// The exact loss, in the memory of a few floats a node and one tile of logits.
Tensor fused_transducer_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                             const TransducerOptions& options = {});

/// For a joint network of your own: encoded[t] + predicted[u] for every node, by utterance, then frame, then
/// position, with no padding. It is one sequence, [1, nodes, width], which any frame-wise layer takes.
Sequence joint_sum(Context& ctx, const Sequence& encoded, const Sequence& predicted);

/// The exact loss of raw logits in that order: [nodes, classes] or [1, nodes, classes]. An utterance whose
/// loss is not finite adds nothing to their gradient.
Tensor transducer_loss(Context& ctx, const Tensor& logits, const Lengths& frames,
                       std::span<const Labels> labels, const TransducerOptions& options = {});

/// The positions that each frame of a pruned lattice keeps.
struct Band {
  Index width = 0;  ///< An utterance gets more if its labels need them, and at most U + 1.
  Tensor starts;    ///< i32 [batch, time]
};

struct CheapLoss {
  Tensor losses;
  Band band;
};

/// The exact loss of the logits acoustic[t] + linguistic[u], and the band where its paths run. Train it
/// beside the pruned loss.
CheapLoss cheap_transducer_loss(Context& ctx, const Sequence& acoustic, const Sequence& linguistic,
                                std::span<const Labels> labels, Index band_width,
                                const TransducerOptions& options = {});

/// Over the paths within the band alone, so never below the exact loss.
Tensor pruned_transducer_loss(Context& ctx, const Joint& joint, std::span<const Labels> labels,
                              const Band& band, const TransducerOptions& options = {});

}  // namespace asr

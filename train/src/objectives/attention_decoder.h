#pragma once

#include "asr/models/heads/attention_decoder.h"
#include "objectives/objective.h"

namespace asr {

/// Whisper's loss: the cross-entropy of each token, given those before it. Half of the windows are written
/// with timestamps, as in its pretraining, because it would otherwise forget them.
class AttentionDecoderObjective final : public Objective {
 public:
  AttentionDecoderObjective(const Model& model, const TrainingOptions& /*options*/)
      : model_(model), head_(dynamic_cast<const AttentionDecoderHead&>(model.head())) {}

  static void validate(const HeadConfig& head, const TrainingOptions& options);
  /// Throws if there are more labels than the decoder has positions.
  static Index min_frames(const HeadConfig& head, const Labels& labels);
  /// True if the decoder has positions for one more utterance in a window, and it is in the same language.
  static bool can_follow(const HeadConfig& head, const Dataset& set, const Example& input,
                         const Example& next);

  /// Returns every token after the start token, up to the end-of-text token.
  Labels labels_of(const Dataset& set, const Example& example, std::optional<Random> random) const override;

  std::vector<Term> terms(Context& ctx, const Sequence& encoded, std::span<const Labels> labels,
                          double /*warmup_fraction*/) const override {
    return {{validation_losses(ctx, encoded, labels), 1}};
  }
  Tensor validation_losses(Context& ctx, const Sequence& encoded,
                           std::span<const Labels> labels) const override;

 private:
  const Model& model_;
  const AttentionDecoderHead& head_;
};

}  // namespace asr

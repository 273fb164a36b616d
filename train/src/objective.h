#pragma once

#include <optional>

#include "asr/layers/linear.h"
#include "asr/losses/labels.h"
#include "asr/models/model.h"
#include "asr/train/config.h"

namespace asr {

/// What a model of either family is trained to lower. It adds to the model's parameters any layers that only
/// training needs, so it is made before the optimiser.
class Objective {
 public:
  struct Term {
    Tensor losses;  ///< [batch]
    float weight;
    bool may_have_no_path =
        false;  ///< A loss of +inf then only means that the utterance gets no gradient from it.
  };

  static constexpr Index most_terms = 3;

  Objective(Model& model, const TransducerTraining& options);

  /// The first is the model's own loss. `warmth` rises from 0 to 1 during the warm-up.
  std::vector<Term> terms(Context& ctx, const Sequence& encoded, std::span<const Labels> labels,
                          double warmth) const;
  /// Whatever is trained on, this is what dev sets are scored by.
  Tensor exact_losses(Context& ctx, const Sequence& encoded, std::span<const Labels> labels) const;

  /// The fewest encoded frames in which such a network can write the labels.
  static Index frames_needed(const Architecture& architecture, const Labels& labels);

 private:
  const Model& model_;
  TransducerTraining options_;
  std::optional<Linear> ctc_head_;
  std::optional<Linear> acoustic_head_;
  std::optional<Linear> linguistic_head_;
};

}  // namespace asr

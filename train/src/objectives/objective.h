#pragma once

// The training loss of a model family. Each family is a file in this folder and a row in objective.cpp.

#include <memory>

#include "asr/losses/labels.h"
#include "asr/train/data_check.h"
#include "asr/train/train.h"

namespace asr {

class Objective {
 public:
  /// One loss in the weighted sum that training minimises.
  struct Term {
    Tensor losses;  ///< One loss for each utterance of the batch.
    float weight;
    /// If true, a loss of +inf is no error: the utterance has no alignment, and gets no gradient from it.
    bool may_have_no_path = false;
  };

  static constexpr Index max_terms = 3;

  virtual ~Objective() = default;

  /// The default for `ObjectiveType::validate`, which accepts all options.
  static void validate(const HeadConfig& /*head*/, const TrainingOptions& /*options*/) {}

  /// Returns the labels that `terms` and `validation_losses` take for one input. `random` is empty in
  /// validation.
  virtual Labels labels_of(const Dataset& set, const Example& example,
                           std::optional<Random> /*random*/) const {
    return set.labels[example.utterance];
  }
  /// Computes the training losses from the encoder's output. The first term is the one that is reported.
  /// `warmup_fraction` rises from 0 to 1 during the learning rate warm-up.
  virtual std::vector<Term> terms(Context& ctx, const Sequence& encoded, std::span<const Labels> labels,
                                  double warmup_fraction) const = 0;
  /// Computes each utterance's exact negative log-likelihood, without pruning or auxiliary losses.
  virtual Tensor validation_losses(Context& ctx, const Sequence& encoded,
                                   std::span<const Labels> labels) const = 0;
  /// Tells the user of training utterances that one of the losses cannot use.
  virtual void warn_about(const Dataset& /*train*/, TrainingObserver& /*observer*/) const {}
};

/// A row of the table of trainable families.
struct ObjectiveType {
  std::string_view family;  ///< Equals `HeadConfig::family()`.
  /// May add parameters to the model that only training uses, so it must run before the optimiser is built.
  std::unique_ptr<Objective> (*make)(Model& model, const TrainingOptions& options);
  /// Throws if the options ask for a loss that this head cannot be trained with.
  void (*validate)(const HeadConfig& head, const TrainingOptions& options);
  /// Returns the smallest number of encoder frames in which the head can emit the labels.
  Index (*min_frames)(const HeadConfig& head, const Labels& labels);
};

/// Returns the row of the architecture's family. Throws if that family cannot be trained.
const ObjectiveType& objective_type(const Architecture& architecture);

}  // namespace asr

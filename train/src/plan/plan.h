#pragma once

#include "asr/data/effect_chain.h"
#include "asr/train/data_check.h"
#include "asr/train/schedule.h"
#include "asr/train/train.h"

namespace asr {

/// Everything that is read, checked and decided before a run's first step. It is constant from then on.
struct TrainingPlan {
  TrainingOptions options;  ///< The user's options with the defaults filled in, as config.toml records them.
  Schedule schedule;
  OptimizerOptions optimizer;
  ModelDescription description;
  Dataset train;
  Dataset dev;  ///< The dev manifests followed by the watched ones. It may be empty.
  EffectChain effects;
  /// Checkpoint metadata that must match for a run to resume: the model, the settings and data checksums.
  Metadata identity;

  /// False if the run simply keeps its last model, without comparing epochs.
  bool chooses_best() const { return options.best_by != TrainingOptions::BestBy::last; }
};

/// The key of the audio checksum in `TrainingPlan::identity`. A mismatch there gives only a warning, because
/// audio decoders round differently on other processors.
constexpr std::string_view audio_key = "training_audio";

/// Checks the data and fills in the defaults. Every replica calls it, and it throws unless all of them have
/// the same settings and data.
TrainingPlan make_plan(const Context& ctx, Communicator& peers, const TrainingOptions& given,
                       const std::optional<StoredModel>& initial, TrainingObserver& observer);

}  // namespace asr

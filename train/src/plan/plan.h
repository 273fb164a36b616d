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
  bool holds_out = false;  ///< True if `options.dev` names rows that were set aside from the training set.
  Index micro_batch_samples = 0;  ///< The most audio in a micro-batch, or 0 for as much as fits.

  bool uses_lora() const { return options.lora.value_or(0) > 0; }

  /// False if the run simply keeps its last model, without comparing epochs.
  bool chooses_best() const { return options.best_by != TrainingOptions::BestBy::last; }
};

/// The key of the audio checksum in `TrainingPlan::identity`. A mismatch there gives only a warning, because
/// audio decoders round differently on other processors.
constexpr std::string_view audio_key = "training_audio";

/// Checks the data and fills in the defaults. Every replica calls it, and it throws unless all of them have
/// the same settings and data.
TrainingPlan make_plan(Context& ctx, Communicator& peers, TrainingOptions given,
                       const std::optional<StoredModel>& initial, const std::filesystem::path& run_directory,
                       TrainingObserver& observer);

}  // namespace asr

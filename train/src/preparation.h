#pragma once

// All that is read and checked before a run's first step.

#include <memory>

#include "asr/data/effect_chain.h"
#include "asr/train/data_check.h"
#include "asr/train/trainer.h"

namespace asr {

struct Preparation {
  std::unique_ptr<Model> model;
  Dataset train;
  Dataset dev;  ///< With the watched sets. It may be empty.
  EffectChain effects;
  std::optional<StoredModel> start;
  /// What a resumed run must share with the one that it continues, by name.
  Metadata identity;
};

/// Resolves the settings too. Throws unless all towers have the same settings and data.
Preparation prepare(Context& ctx, Communicator& peers, TrainingConfig& config, TrainingObserver& observer);

}  // namespace asr

#pragma once

// All that is read and checked before a run's first step.

#include <memory>
#include <vector>

#include "asr/data/manifest.h"
#include "asr/losses/labels.h"
#include "asr/models/model.h"
#include "asr/train/trainer.h"

namespace asr {

/// Utterances that the model can be trained on, with their labels.
struct Dataset {
  Manifest corpus;
  std::vector<Labels> labels;
};

struct Preparation {
  std::unique_ptr<Model> model;
  Dataset train;
  Dataset dev;
  /// What a resumed run must share with the one that it continues, by name.
  Metadata identity;
};

/// Resolves the settings too.
Preparation prepare(Context& ctx, TrainingConfig& config, TrainingObserver& observer);

}  // namespace asr

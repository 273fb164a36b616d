#pragma once

// All that is read and checked before a run's first step.

#include <memory>
#include <vector>

#include "asr/data/batch_plan.h"
#include "asr/losses/labels.h"
#include "asr/models/model.h"
#include "asr/train/trainer.h"

namespace asr {

/// Utterances that the model can be trained on, with their labels.
struct Dataset {
  Manifest corpus;
  std::vector<Labels> labels;

  /// "train.csv:5: clip.wav: " and the fault.
  std::string describe(const Example& example, std::string_view fault) const;
};

struct Preparation {
  std::unique_ptr<Model> model;
  Dataset train;
  Dataset dev;
  /// What a resumed run must share with the one that it continues, by name.
  Metadata identity;
};

/// Resolves the settings too. Throws unless all towers have the same settings and data.
Preparation prepare(Context& ctx, Communicator& peers, TrainingConfig& config, TrainingObserver& observer);

}  // namespace asr

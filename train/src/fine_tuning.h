#pragma once

// The defaults for a pretrained model of the waveform, such as wav2vec2. It knows much, so it is moved gently
// and briefly.

#include "asr/losses/labels.h"
#include "asr/models/stored_model.h"
#include "asr/train/config.h"

namespace asr {

class FineTuning {
 public:
  /// Before `config.resolve`: fills in the rate, the batch and the frozen layers, if `start` is such a model.
  FineTuning(TrainingConfig& config, const std::optional<StoredModel>& start);

  /// Once the data has been checked: fills in the epochs. Returns a line for the user, or nothing.
  std::string finish(const Vocabulary& vocabulary, std::span<const Labels> transcripts,
                     double steps_an_epoch) const;

 private:
  TrainingConfig& config_;
  const StoredModel* start_ = nullptr;
  FineTuningDefaults defaults_;
  bool length_given_;
};

}  // namespace asr

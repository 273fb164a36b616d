#pragma once

// The defaults of the training options that depend on the model, the data or the number of replicas.

#include "asr/models/stored_model.h"
#include "asr/train/options.h"

namespace asr {

/// The facts that the defaults depend on.
struct RunFacts {
  int replicas = 1;
  Index utterances = 0;  ///< The number of usable training utterances.
  double seconds = 0;    ///< The total duration of the usable training utterances.
  /// The initial model's own defaults. Empty if there is no initial model, or it has none.
  std::optional<FineTuningDefaults> fine_tuning;
  bool keeps_head = false;  ///< True if the initial model's output layer already covers the transcripts.
  std::optional<double> window_seconds;  ///< Whisper's fixed window, into which utterances are packed.
  bool has_room_to_train_all = true;     ///< False if only LoRA fits the memory.
};

/// Returns `options.arch`, or the default preset if neither an architecture nor an initial model is given.
std::string architecture_name(const TrainingOptions& options);

/// Returns the rank of the adapters that the run trains, or 0 if it trains the weights themselves.
Index lora_rank(const TrainingOptions& given, const RunFacts& facts);

/// Returns a copy with the defaults filled in. It has a learning rate, a weight decay, one of the two batch
/// limits, and at least one of `epochs` and `max_steps`.
TrainingOptions with_defaults(const TrainingOptions& given, const RunFacts& facts);

}  // namespace asr

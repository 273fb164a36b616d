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
};

/// Returns `options.arch`, or the default preset if neither an architecture nor an initial model is given.
std::string architecture_name(const TrainingOptions& options);

/// Returns a copy with the defaults filled in. It has a learning rate, a weight decay, one of the two batch
/// limits, and at least one of `epochs` and `max_steps`.
TrainingOptions with_defaults(const TrainingOptions& given, const RunFacts& facts);

}  // namespace asr

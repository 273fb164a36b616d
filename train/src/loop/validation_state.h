#pragma once

#include "loop/progress.h"

namespace asr {

/// The state of best-model selection, early stopping and the reduce-on-plateau rule. It is computed from the
/// validation history alone, so a checkpoint does not store it.
struct ValidationState {
  ValidationState(const Progress& progress, const TrainingOptions& options);

  Index best = 0;  ///< The best epoch's index in the history, or -1 if the initial model is the best.
  Index epochs_without_gain = 0;
  double rate_factor = 1;    ///< The factor by which all plateaus so far have scaled the learning rate.
  bool at_plateau = false;   ///< True if the latest validation completed a plateau.
  bool stops_early = false;  ///< True if the run's patience is exhausted.
};

}  // namespace asr

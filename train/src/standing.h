#pragma once

#include "run_directory.h"

namespace asr {

/// What a run's validations say so far. It follows from them alone, so a checkpoint need not hold it.
struct Standing {
  Standing(const Progress& progress, const TrainingConfig& config);

  Index best = 0;  ///< In the history, or -1 for the starting model.
  Index epochs_without_gain = 0;
  double rate_factor = 1;   ///< From every plateau.
  bool at_plateau = false;  ///< The latest validation found one.
};

}  // namespace asr

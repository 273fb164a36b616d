#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "asr/train/train.h"

namespace asr {

/// Returns `sum / count`, or `sum` itself if the count is zero.
inline double mean_over(double sum, Index count) {
  return sum / static_cast<double>(std::max<Index>(count, 1));
}

/// How far a run has come. Together with the weights and the optimiser's moments, this is the run's whole
/// state: data order, augmentation and dropout are functions of the seed and this position.
struct Progress {
  Index epoch = 0;  ///< Finished epochs.
  Index batch = 0;  ///< Finished batches of the current epoch.
  Index step = 0;   ///< Finished batches of the whole run, including skipped ones.
  Index skipped_in_a_row = 0;

  // Totals for the current epoch.
  double loss_sum = 0;
  Index utterances = 0;
  double seconds = 0;

  /// The result of every validation. An epoch that `max_steps` cut short, and that later continued, has two.
  std::vector<EpochMetrics> history;
  /// The validation result of the model that fine-tuning starts from.
  std::optional<EpochMetrics> start;
  /// The first index in `history` that can become the best model. The files of earlier epochs are lost.
  Index first_candidate = 0;

  void start_next_epoch() {
    ++epoch;
    batch = utterances = 0;
    loss_sum = seconds = 0;
  }

  /// Returns the fraction of the schedule that is done `ahead` steps from now. The epoch has `batches` steps.
  double run_fraction(const TrainingOptions& options, Index batches, double ahead) const {
    if (!options.epochs) return mean_over(static_cast<double>(step) + ahead, options.max_steps.value_or(0));
    const double epochs = static_cast<double>(epoch) + mean_over(static_cast<double>(batch) + ahead, batches);
    return std::min(1.0, mean_over(epochs, *options.epochs));
  }
};

}  // namespace asr

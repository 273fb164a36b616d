#include "loop/validation_state.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace asr {
namespace {

using BestBy = TrainingOptions::BestBy;

bool beats(const EpochMetrics& a, const EpochMetrics& b, BestBy measure) {
  if (measure == BestBy::wer) return std::pair(a.dev_wer, a.dev_loss) < std::pair(b.dev_wer, b.dev_loss);
  return measure == BestBy::last || a.dev_loss < b.dev_loss;
}

}  // namespace

ValidationState::ValidationState(const Progress& progress, const TrainingOptions& options) {
  const std::vector<EpochMetrics>& history = progress.history;
  const std::optional<EpochMetrics>& start = progress.start;
  double lowest_wer = std::numeric_limits<double>::infinity();
  double lowest_loss = lowest_wer;
  Index last_gain = 0;
  for (const EpochMetrics& now : history) {
    if (best < progress.first_candidate || beats(now, history[best], options.best_by))
      best = &now - history.data();
    // A lower loss always counts as an improvement, because the WER stays at 100% early in training.
    if (options.dev.empty() || now.dev_loss < lowest_loss - options.min_gain ||
        (options.best_by != BestBy::loss && now.dev_wer < lowest_wer))
      last_gain = now.epoch;
    lowest_wer = std::min(lowest_wer, now.dev_wer);
    lowest_loss = std::min(lowest_loss, now.dev_loss);

    const Index before = std::exchange(epochs_without_gain, now.epoch - last_gain);
    stops_early = options.patience > 0 && epochs_without_gain >= options.patience;
    at_plateau = options.plateau_epochs > 0 && epochs_without_gain > before && !stops_early &&
                 epochs_without_gain % options.plateau_epochs == 0;
    if (at_plateau) rate_factor *= options.plateau_factor;
  }
  if (start && (history.empty() || !beats(history[best], *start, options.best_by))) best = -1;
}

}  // namespace asr

#include "checkpoints/checkpointer.h"

#include <fmt/format.h>

#include "asr/core/profile.h"

namespace asr {

void Checkpointer::save_initial_model(const EpochMetrics& metrics) const {
  directory_.save_start(metrics);
  if (!plan_.chooses_best()) return;
  directory_.save_model(ctx_, model_, plan_.identity, directory_.best_model());
  if (keeps_best_checkpoint()) save_checkpoint({.as_best = true});
}

void Checkpointer::begin_training() {
  // The held-out rows are drawn again at every start, so the settings do not name them.
  TrainingOptions options = plan_.options;
  if (plan_.holds_out) {
    options.dev.clear();
    directory_.save_held_out(plan_.dev.corpus);
  }
  directory_.save_options(options);
  directory_.save_metrics(progress_.history);
  directory_.finish_saving();
  since_save_.lap();
}

// The checkpoint is written last. A run that is killed before then repeats the work, and writes the same
// files.
void Checkpointer::save(bool as_best) {
  const Profile::Span span(ctx_, "saving checkpoints");
  directory_.save_model(ctx_, model_, plan_.identity, directory_.last_model());
  save_checkpoint({as_best, plan_.options.keep_checkpoints});
  since_save_.lap();
}

void Checkpointer::save_epoch(bool is_best) {
  if (is_best) directory_.save_model(ctx_, model_, plan_.identity, directory_.best_model());
  const bool returns_to_best = validation_.at_plateau && plan_.chooses_best();
  if (returns_to_best && !is_best) directory_.restore_best(ctx_, model_, optimizer_);
  directory_.save_metrics(progress_.history);
  save((is_best || returns_to_best) && keeps_best_checkpoint());
}

bool Checkpointer::keeps_best_checkpoint() const {
  return plan_.options.keep_checkpoints > 0 || plan_.options.plateau_epochs > 0;
}

void Checkpointer::save_checkpoint(RunDirectory::Copies copies) const {
  Metadata metadata = plan_.identity;
  metadata["learning_rate"] = fmt::format("{}", validation_.rate_factor * plan_.schedule.peak);
  directory_.save_checkpoint(ctx_, std::move(metadata), model_, optimizer_, progress_, copies);
}

}  // namespace asr

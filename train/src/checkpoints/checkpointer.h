#pragma once

#include "asr/core/stopwatch.h"
#include "checkpoints/run_directory.h"
#include "loop/validation_state.h"
#include "plan/plan.h"

namespace asr {

/// Decides which of a run's files are written at each point of training, and in what order.
class Checkpointer {
 public:
  /// It reads `progress` and `validation` at every save, so they must outlive it.
  Checkpointer(Context& ctx, const RunDirectory& directory, const TrainingPlan& plan, const Model& model,
               Optimizer& optimizer, const Progress& progress, const ValidationState& validation)
      : ctx_(ctx),
        directory_(directory),
        plan_(plan),
        model_(model),
        optimizer_(optimizer),
        progress_(progress),
        validation_(validation) {}

  /// Writes a new run's first file, a checkpoint at step 0.
  void save_new_run() const { save_checkpoint({}); }
  /// Records the initial model's scores, and saves that model as the best so far.
  void save_initial_model(const EpochMetrics& metrics) const;
  /// Writes config.toml and the metrics, and starts the timer for periodic checkpoints.
  void begin_training();
  /// Returns true if `checkpoint_seconds` have passed since the last save.
  bool is_due() const { return since_save_.seconds() >= plan_.options.checkpoint_seconds; }
  /// Saves the latest model and a checkpoint. `as_best` also keeps the checkpoint as the best epoch's.
  void save(bool as_best = false);
  /// Saves a validated epoch. At a plateau it first reloads the best epoch's weights and optimiser state.
  void save_epoch(bool is_best);

 private:
  bool keeps_best_checkpoint() const;
  void save_checkpoint(RunDirectory::Copies copies) const;

  Context& ctx_;
  const RunDirectory& directory_;
  const TrainingPlan& plan_;
  const Model& model_;
  Optimizer& optimizer_;
  const Progress& progress_;
  const ValidationState& validation_;
  Stopwatch since_save_;
};

}  // namespace asr

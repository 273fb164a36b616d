#pragma once

#include "asr/core/stopwatch.h"
#include "asr/data/batch_plan.h"
#include "loop/progress.h"

namespace asr {

/// Measures throughput and the time remaining, and builds the report of each step.
class StepReporter {
 public:
  /// What the trainer knows about a finished step.
  struct Step {
    std::span<const Example> batch;  ///< The whole batch, over all replicas.
    double loss = 0;
    double learning_rate = 0;
    double seconds = 0;
    double waiting_seconds = 0;  ///< The part of `seconds` that was spent waiting for the data loader.
  };

  /// Starts the clock from which the time remaining is estimated.
  StepReporter(const TrainingOptions& options, int sample_rate)
      : options_(options), sample_rate_(sample_rate) {}

  Index steps_run() const { return steps_run_; }
  void start_epoch(Index batches);
  /// `progress` already counts the step.
  StepReport report(const Step& step, const Progress& progress, const PoolStats& memory);

 private:
  Index steps_left(const Progress& progress) const;

  const TrainingOptions& options_;
  double sample_rate_;
  Stopwatch running_;
  Index steps_run_ = 0;
  Index batches_ = 0;
  // Totals for the part of the current epoch that this process has run.
  double seconds_ = 0;
  double waiting_seconds_ = 0;
  double audio_seconds_ = 0;
};

}  // namespace asr

#pragma once

#include "loop/batch_planner.h"
#include "loop/feature_pipeline.h"
#include "loop/step_runner.h"

namespace asr {

/// Computes the loss and the word error rate of greedy decoding, on the dev and watched manifests.
class Validator {
 public:
  enum class Outcome : std::uint8_t { done, interrupted, not_finite };

  Validator(const TrainingOptions& options, const BatchPlanner& planner, FeaturePipeline& features,
            StepRunner& runner)
      : options_(options), shares_(planner.validation_shares()), features_(features), runner_(runner) {}

  /// Fills in the dev scores and `sets` of the metrics. It stops at the first loss that is NaN or infinite,
  /// and leaves that value in `dev_loss`.
  Outcome validate(EpochMetrics& metrics);
  /// Runs the largest batch of each manifest, and discards the results.
  void run_largest_batches();

 private:
  StepRunner::Result score(const BatchPlan& shares);

  const TrainingOptions& options_;
  std::vector<BatchPlan> shares_;  // This replica's batches of each manifest, the dev ones first.
  FeaturePipeline& features_;
  StepRunner& runner_;
};

}  // namespace asr

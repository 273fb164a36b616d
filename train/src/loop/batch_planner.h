#pragma once

#include <cmath>

#include "plan/plan.h"

namespace asr {

/// Returns true if an utterance of `feature_frames` gives the encoder enough output frames for its labels.
bool labels_fit(const Architecture& architecture, const Labels& labels, Index feature_frames);

/// Groups utterances into batches, and splits each batch into a share for each replica. It reads no audio.
/// Every replica computes the same batches.
class BatchPlanner {
 public:
  BatchPlanner(const TrainingPlan& plan, const FrontEnd& front_end, const Communicator& peers)
      : plan_(plan),
        front_end_(front_end),
        rank_(peers.rank()),
        replicas_(peers.size()),
        window_samples_(std::llround(plan.description.architecture.window_seconds().value_or(0) *
                                     front_end.options().sample_rate)) {}

  /// Returns the whole batches of an epoch, in order. `epoch` counts from 0.
  BatchPlan training_batches(Index epoch, Random random) const;
  /// Returns this replica's share of each batch.
  BatchPlan own_shares(std::span<const std::vector<Example>> batches) const;
  /// Returns this replica's shares of the training batches, with every utterance at its slowest speed.
  BatchPlan longest_training_shares(Random random) const;
  /// Returns this replica's shares of the validation batches, with a list for each dev or watched manifest.
  std::vector<BatchPlan> validation_shares() const;

 private:
  std::vector<Example> draw(const Dataset& dataset, std::span<const double> speeds, Random random) const;
  BatchLimit training_limit() const;
  BatchPlan batches_of_windows(std::span<const Example> examples, Random random) const;

  const TrainingPlan& plan_;
  const FrontEnd& front_end_;
  int rank_;
  int replicas_;
  Index window_samples_;  // 0 unless the model has a fixed window
};

/// Returns the batch with the most samples, padding included. `batches` must not be empty.
std::vector<Example> largest_batch(const BatchPlan& batches);

}  // namespace asr

#pragma once

#include "asr/data/loader.h"
#include "asr/decoder/error_rate.h"
#include "asr/train/trainer.h"
#include "distributed/gradient_buckets.h"
#include "loop/batch_splitter.h"
#include "objectives/objective.h"
#include "plan/plan.h"

namespace asr {

/// Runs the forward and backward passes of one batch. Each replica computes its own share, and all receive
/// the result for the whole batch. If any replica runs out of memory, all of them retry in smaller
/// micro-batches.
class StepRunner {
 public:
  /// One replica's part of a batch.
  struct Share {
    std::span<const Example> examples;  ///< Empty if the batch has too few utterances to reach this replica.
    Loader::Batch features;
  };

  struct Position {
    Index step;
    double warmup_fraction;
  };

  struct Result {
    bool interrupted = false;  ///< True if any replica was asked to stop.
    double loss_sum = 0;
    double gradient_norm = 0;  ///< Only `train` sets the norm.
    /// From `train`: a message for each utterance whose loss is NaN, infinite or negative.
    std::vector<std::string> invalid_losses;
    Edits words;  ///< From `validate`: the word errors. They are incomplete if the loss is not finite.
    Index utterances = 0;  ///< From `validate`: the number of utterances in the batch.
  };

  /// Whether a batch polls for a request to stop.
  enum class Stop : std::uint8_t { on_request, never };

  StepRunner(Context& ctx, Communicator& peers, const TrainingPlan& plan, const Model& model,
             const Objective& objective, Optimizer& optimizer, TrainingObserver& observer,
             ShouldStop should_stop);

  /// Leaves every replica with the gradient of the mean loss over the whole batch, which has `utterances`.
  Result train(const Share& share, Index utterances, Position position, Stop stop = Stop::on_request);
  Result validate(const Share& share, Stop stop = Stop::on_request);

 private:
  // What a replica sends to the others after each attempt at a batch.
  struct Report {
    Index next_limit = 0;  // If memory ran out, the micro-batch size to try next, in samples; otherwise 0.
    bool interrupted = false;
    bool has_invalid_loss = false;
    double loss_sum = 0;
    double gradient_norm = 0;
    Edits words;
    Index utterances = 0;
  };

  Report attempt_training(const Share& share, Index utterances, Position position,
                          std::vector<std::string>& invalid_losses);
  /// `step` is empty in validation.
  std::vector<Labels> labels_of(const Dataset& dataset, std::span<const Example> examples,
                                std::optional<Index> step = {}) const;
  void wait_all_reduces();
  Report attempt_validation(const Share& share) const;
  bool is_valid_loss(float loss, const Example& example) const;
  /// Combines the reports of all replicas. Lowers the splitter's limit if any replica ran out of memory.
  Report combine(Report own, Stop stop, BatchSplitter& splitter, std::string_view role);
  BatchSplitter splitter_for(const Dataset& dataset, Index parts) const;
  std::string duration_of(Index samples) const;

  Context& ctx_;
  Communicator& peers_;
  const TrainingPlan& plan_;
  const Model& model_;
  const Objective& objective_;
  Optimizer& optimizer_;
  TrainingObserver& observer_;
  ShouldStop should_stop_;
  ForwardOptions forward_options_;
  std::uint64_t dropout_seed_;
  GradientBuckets buckets_;
  BatchSplitter train_splitter_;
  BatchSplitter dev_splitter_;
};

}  // namespace asr

#pragma once

#include "asr/data/loader.h"
#include "asr/decoder/error_rate.h"
#include "batch_splitter.h"
#include "gradient_buckets.h"
#include "objective.h"
#include "preparation.h"

namespace asr {

/// Takes a batch through the network. Each tower computes its own share, and all are given the same result,
/// for the whole batch. If any runs out of memory, all begin the batch again in smaller parts.
class Passes {
 public:
  struct Share {
    std::span<const Example> examples;  ///< May be empty.
    Loader::Batch features;
  };

  struct Position {
    Index step;
    double warmth;
  };

  struct Result {
    bool interrupted = false;  ///< On any tower.
    double loss_sum = 0;
    double gradient_norm = 0;          ///< In training.
    std::vector<std::string> unsound;  ///< In training: each utterance with such a loss.
    Edits words;                       ///< In validation, where the loss is finite.
    Index utterances = 0;              ///< In validation.
  };

  using Interrupted = FunctionRef<bool()>;

  Passes(Context& ctx, Communicator& peers, const TrainingConfig& config, const Preparation& prepared,
         const Objective& objective, Optimizer& optimizer, TrainingObserver& observer);

  /// Leaves on each tower the gradient of the mean loss of the batch's `utterances`.
  Result train(const Share& share, Index utterances, Position position, Interrupted interrupted);
  Result validate(const Share& share, Interrupted interrupted);

 private:
  // What a tower tells the others after an attempt.
  struct Report {
    Index next_limit = 0;  // of the splitter, if memory ran out
    bool interrupted = false;
    bool unsound = false;
    double loss_sum = 0;
    double gradient_norm = 0;
    Edits words;
    Index utterances = 0;
  };

  Report attempt_training(const Share& share, Index utterances, Position position,
                          std::vector<std::string>& unsound);
  void finish_sums();
  Report attempt_validation(const Share& share) const;
  bool is_sound(float loss, const Example& example) const;
  /// The reports of all towers as one. Tightens the splitter if any asks for that.
  Report agree(Report own, Interrupted interrupted, BatchSplitter& splitter, std::string_view role);
  BatchSplitter splitter_for(const Dataset& dataset, Index parts) const;
  std::string duration_of(Index samples) const;

  Context& ctx_;
  Communicator& peers_;
  const Preparation& prepared_;
  const Model& model_;
  const Objective& objective_;
  Optimizer& optimizer_;
  TrainingObserver& observer_;
  ForwardOptions pass_;
  std::uint64_t dropout_seed_;
  GradientBuckets buckets_;
  BatchSplitter train_splitter_;
  BatchSplitter dev_splitter_;
};

}  // namespace asr

#pragma once

#include <span>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/core/random.h"
#include "asr/data/manifest.h"

namespace asr {

/// An utterance together with the speed perturbation that it gets in one epoch.
struct Example {
  struct Follower {
    Index utterance;
    double speed;
    Index samples;
  };

  Index utterance;
  double speed;
  Index samples;  ///< The utterance's length after speed perturbation.
  /// Utterances that follow this one in the same input, for a model with a fixed window. `samples` includes
  /// them.
  std::vector<Follower> followers;

  /// The example's utterances in order, each with its own length.
  std::vector<Example> parts() const;
};

using BatchPlan = std::vector<std::vector<Example>>;

/// Limits on the size of a batch. A value of 0 means no limit.
struct BatchLimit {
  Index utterances = 0;
  /// Maximum samples per batch, including padding. A longer utterance gets a batch to itself.
  Index samples = 0;
};

/// Draws one of `speeds` for each utterance. If `fit` says that the result is too short for the transcript,
/// the utterance keeps its original speed. The examples are shuffled, so that utterances of equal length land
/// in different batches each epoch.
std::vector<Example> draw_examples(const Manifest& corpus, std::span<const double> speeds, Random random,
                                   FunctionRef<bool(Index utterance, Index samples)> fit);

/// Length bucketing: groups examples of similar length into batches, and returns the shortest batch first.
BatchPlan bucket_by_length(std::vector<Example> examples, BatchLimit limit);

/// Joins examples, in their order, into inputs of up to `window` samples. Each input draws how full it gets,
/// so that a model still meets short ones. `can_follow` is asked about an input so far and the next example.
std::vector<Example> pack_windows(std::span<const Example> examples, Index window, Random random,
                                  FunctionRef<bool(const Example& input, const Example& next)> can_follow);

/// Shards each batch over `towers` data-parallel ranks, and returns the shards of rank `tower`. Shards hold
/// nearly equal amounts of audio and keep the batch's order. If a batch has fewer utterances than there are
/// ranks, the last shards are empty.
BatchPlan shares_of(std::span<const std::vector<Example>> batches, int tower, int towers);

}  // namespace asr

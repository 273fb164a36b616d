#pragma once

#include <span>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/core/random.h"
#include "asr/data/manifest.h"

namespace asr {

/// An utterance as one epoch hears it.
struct Example {
  Index utterance;
  double speed;
  Index samples;  ///< At that speed.
};

using BatchPlan = std::vector<std::vector<Example>>;

/// A limit of 0 is none.
struct BatchLimit {
  Index utterances = 0;
  Index samples = 0;  ///< Padding included. A longer utterance is a batch by itself.
};

/// Every utterance at one of `speeds`, or at its own if it would not `fit` its transcript in so few samples.
/// They come shuffled, so that equal lengths meet new neighbours.
std::vector<Example> draw_examples(const Manifest& corpus, std::span<const double> speeds, Random random,
                                   FunctionRef<bool(Index utterance, Index samples)> fit);

/// Batches of similar lengths, shortest first.
BatchPlan bucket_by_length(std::vector<Example> examples, BatchLimit limit);

/// One of `towers` shares of each batch, which have nearly equal audio and keep its order. With fewer
/// utterances than towers, the last shares are empty.
BatchPlan shares_of(std::span<const std::vector<Example>> batches, int tower, int towers);

}  // namespace asr

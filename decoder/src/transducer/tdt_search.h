#pragma once

// Searches for token-and-duration transducers (TDT). At each step the joint network chooses a token and,
// independently, how many frames to advance. A blank advances by at least one frame, and so does the last
// label that a frame allows. A path ends when it reaches or passes the end of the utterance.

#include "asr/decoder/transducer_search.h"
#include "scores.h"

namespace asr {

std::unique_ptr<TransducerSearch> make_tdt_greedy_search(Index utterances,
                                                         const TransducerScorer::State& start);
std::unique_ptr<TransducerSearch> make_tdt_beam_search(Index utterances, const TransducerScorer::State& start,
                                                       const SearchOptions& options, const WordScorer& words);

/// One row of a TDT's logits. The tokens and the durations each have their own softmax.
struct TdtLogits {
  /// Throws if the row has a NaN.
  TdtLogits(const TransducerScorer& scorer, std::span<const float> rows, Index row)
      : tokens(rows.subspan(row * scorer.outputs(), scorer.classes())),
        durations(rows.subspan((row * scorer.outputs()) + scorer.classes(), scorer.durations().size())) {
    require_numbers(tokens);
    require_numbers(durations);
  }

  std::span<const float> tokens;
  std::span<const float> durations;
};

}  // namespace asr

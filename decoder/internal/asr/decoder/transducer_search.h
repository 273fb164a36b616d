#pragma once

#include <memory>

#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/word_scorer.h"

namespace asr {

/// The maximum number of symbols per frame in transducer decoding, which guarantees that the search ends.
constexpr Index most_labels_a_frame = 16;
/// The same limit for a token-and-duration transducer (TDT), as in NeMo.
constexpr Index most_tdt_labels_a_frame = 10;

/// The prediction and joint networks of a transducer (RNN-T or TDT), for a batch of encoded utterances. Each
/// call runs one batch through a network.
class TransducerScorer {
 public:
  /// The prediction network's state after some labels. It is opaque to the search.
  using State = std::shared_ptr<const void>;

  struct Step {
    State state;
    std::int32_t label;
  };
  struct Query {
    Index utterance;
    Index frame;
    State state;
  };

  virtual ~TransducerScorer() = default;

  /// Returns the number of output classes, of which the blank is the last.
  virtual Index classes() const = 0;
  /// Returns a TDT's durations, in frames and in increasing order. An RNN-T has none.
  virtual std::span<const Index> durations() const { return {}; }
  /// Returns the number of logits for each query: the classes, and then the durations.
  Index outputs() const { return classes() + std::ssize(durations()); }
  /// Returns the prediction network's state before any label.
  virtual State start() = 0;
  virtual std::vector<State> extend(std::span<const Step> steps) = 0;
  /// Runs the joint network, and returns unnormalised [queries, outputs] logits.
  virtual std::vector<float> logits(std::span<const Query> queries) = 0;
};

/// Incremental transducer decoding of a batch of utterances.
class TransducerSearch {
 public:
  /// Creates a greedy search if the beam is 1 and there is no language model or hot word, and a beam search
  /// otherwise. `words` must outlive the search.
  static std::unique_ptr<TransducerSearch> make(Index utterances, TransducerScorer& scorer,
                                                const SearchOptions& options, const WordScorer& words);
  virtual ~TransducerSearch() = default;

  /// Decodes the next `frames[i]` frames of each utterance i, which `scorer` holds from its frame 0. The
  /// scorer must accept the states that earlier scorers returned.
  virtual void advance(TransducerScorer& scorer, std::span<const std::int32_t> frames) = 0;
  /// Returns each utterance's best paths, best first, as if it ended now. The search can continue afterwards.
  virtual std::vector<std::vector<ScoredPath>> results() const = 0;
};

}  // namespace asr

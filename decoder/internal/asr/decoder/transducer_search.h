#pragma once

#include <memory>

#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/word_scorer.h"

namespace asr {

/// A search writes no more than this on one frame, so that it ends whatever the model says.
constexpr Index most_labels_a_frame = 16;

/// A transducer over a batch of encoded utterances. Each call is one batch of work for its networks.
class TransducerScorer {
 public:
  /// What the predictor has made of some labels. Only the scorer looks inside.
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

  /// The blank is the last.
  virtual Index classes() const = 0;
  /// Before any label.
  virtual State start() = 0;
  virtual std::vector<State> extend(std::span<const Step> steps) = 0;
  /// [queries, classes], raw.
  virtual std::vector<float> logits(std::span<const Query> queries) = 0;
};

/// A search over a batch of utterances, some frames at a time.
class TransducerSearch {
 public:
  /// With a beam of 1 and nothing to score words by, it is greedy. `words` must outlive it.
  static std::unique_ptr<TransducerSearch> make(Index utterances, const TransducerScorer::State& start,
                                                const SearchOptions& options, const WordScorer& words);
  virtual ~TransducerSearch() = default;

  /// `scorer` holds each utterance's next `frames`, from its frame 0. It must understand the states of the
  /// scorers before it.
  virtual void advance(TransducerScorer& scorer, std::span<const std::int32_t> frames) = 0;
  /// Each utterance's best paths in order, if it ended here. The search can go on.
  virtual std::vector<std::vector<ScoredPath>> results() const = 0;
};

/// The same over whole utterances.
std::vector<std::vector<ScoredPath>> search_transducer(TransducerScorer& scorer,
                                                       std::span<const std::int32_t> frames,
                                                       const SearchOptions& options,
                                                       const WordScorer& words = {});

}  // namespace asr

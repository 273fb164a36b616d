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

/// For each utterance, given its number of frames, the best paths in order. With a beam of 1 and nothing to
/// score words by, the search is greedy.
std::vector<std::vector<ScoredPath>> search_transducer(TransducerScorer& scorer,
                                                       std::span<const std::int32_t> frames,
                                                       const SearchOptions& options,
                                                       const WordScorer& words = {});

}  // namespace asr

#pragma once

#include <memory>

#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/word_scorer.h"

namespace asr {

/// CTC prefix beam search, which sums over all alignments of each hypothesis. It takes one frame at a time,
/// and its memory grows only with the length of the text.
class CtcBeamSearch {
 public:
  /// Only the beam width and the pruning settings of `options` are used. `words` must outlive the search.
  CtcBeamSearch(const SearchOptions& options, const WordScorer& words);
  CtcBeamSearch(const CtcBeamSearch&) = delete;
  CtcBeamSearch& operator=(const CtcBeamSearch&) = delete;
  ~CtcBeamSearch();

  /// Consumes one frame's logits, with the blank as the last class.
  void advance(std::span<const float> logits);
  /// Returns the best `count` hypotheses (at least one) as if the utterance ended now. The search can
  /// continue afterwards.
  std::vector<ScoredPath> results(int count) const;

 private:
  class Beam;
  std::unique_ptr<Beam> beam_;
};

/// Incremental CTC decoding of one utterance. It is greedy if the beam is 1 and there is no language model or
/// hot word, and a prefix beam search otherwise.
class CtcSearch {
 public:
  /// `words` must outlive the search.
  CtcSearch(Index classes, const SearchOptions& options, const WordScorer& words);

  /// Consumes [frames, classes] logits, with the blank as the last class.
  void advance(std::span<const float> logits);
  /// Returns the best paths as if the utterance ended now. The search can continue afterwards.
  std::vector<ScoredPath> results() const;

 private:
  Index classes_;
  int paths_wanted_;
  std::unique_ptr<CtcBeamSearch> beam_;  // Null for greedy decoding.
  ScoredPath best_;
  Index frame_ = 0;
};

/// One step of greedy CTC decoding: appends a frame's best class to the path, merging repeats and dropping
/// blanks.
void extend_ctc_path(ScoredPath& best, Index frame, std::int32_t symbol, double log_probability, Index blank);

/// Decodes a whole utterance's [frames, classes] logits with `CtcSearch`.
std::vector<ScoredPath> search_ctc(std::span<const float> logits, Index classes, const SearchOptions& options,
                                   const WordScorer& words = {});

}  // namespace asr

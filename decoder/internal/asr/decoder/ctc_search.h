#pragma once

#include <memory>

#include "asr/decoder/path.h"
#include "asr/decoder/search_options.h"
#include "asr/decoder/word_scorer.h"

namespace asr {

/// A prefix beam search, which sums the alignments of each hypothesis. It takes a frame at a time, in memory
/// that grows only with the text.
class CtcBeamSearch {
 public:
  /// Of the options, it uses the beam and the pruning. `words` must outlive it.
  CtcBeamSearch(const SearchOptions& options, const WordScorer& words);
  CtcBeamSearch(const CtcBeamSearch&) = delete;
  CtcBeamSearch& operator=(const CtcBeamSearch&) = delete;
  ~CtcBeamSearch();

  /// One frame's, the blank last.
  void advance(std::span<const float> logits);
  /// The best `count` if the utterance ended here, and at least one. The search can go on.
  std::vector<ScoredPath> results(int count) const;

 private:
  class Beam;
  std::unique_ptr<Beam> beam_;
};

/// One utterance's search, some frames at a time. With a beam of 1 and nothing to score words by, it takes
/// the best class of each frame.
class CtcSearch {
 public:
  /// `words` must outlive it.
  CtcSearch(Index classes, const SearchOptions& options, const WordScorer& words);

  /// [frames, classes], the blank last.
  void advance(std::span<const float> logits);
  /// The best paths if the utterance ended here. The search can go on.
  std::vector<ScoredPath> results() const;

 private:
  Index classes_;
  int paths_wanted_;
  std::unique_ptr<CtcBeamSearch> beam_;  // null if it is greedy
  ScoredPath best_;
  Index frame_ = 0;
};

/// Greedy search's step: adds a frame's best class to the path, joining repeats and dropping blanks.
void extend_ctc_path(ScoredPath& best, Index frame, std::int32_t symbol, double log_probability, Index blank);

/// `CtcSearch` over a whole utterance.
std::vector<ScoredPath> search_ctc(std::span<const float> logits, Index classes, const SearchOptions& options,
                                   const WordScorer& words = {});

}  // namespace asr

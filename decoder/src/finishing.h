#pragma once

#include "asr/decoder/path.h"
#include "asr/decoder/word_scorer.h"
#include "scores.h"

namespace asr {

/// Adds the end-of-utterance language model score to each hypothesis, and returns the best `count`. If a
/// closed vocabulary rejects them all because they end in mid-word, the best unfinished one is returned.
template <class Hypothesis, class PathOf>
std::vector<ScoredPath> best_finished(std::vector<std::pair<double, const Hypothesis*>> scored, int count,
                                      const WordScorer& words, const PathOf& path_of) {
  using Entry = std::pair<double, const Hypothesis*>;
  const Entry unfinished = std::ranges::max(scored, {}, &Entry::first);
  for (auto& [score, hypothesis] : scored) score += words.finish(hypothesis->words);
  std::erase_if(scored, [](const Entry& entry) { return entry.first == impossible; });
  if (scored.empty()) scored.push_back(unfinished);
  std::ranges::stable_sort(scored, std::greater(), &Entry::first);
  std::vector<ScoredPath> best(std::min<std::size_t>(count, scored.size()));
  for (std::size_t i = 0; i < best.size(); ++i) best[i] = {path_of(*scored[i].second), scored[i].first};
  return best;
}

}  // namespace asr

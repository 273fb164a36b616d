#include "asr/decoder/ctc_search.h"

#include "asr/decoder/greedy.h"
#include "scores.h"

namespace asr {

CtcSearch::CtcSearch(Index classes, const SearchOptions& options, const WordScorer& words)
    : classes_(classes), paths_wanted_(paths_wanted(options)) {
  if (options.beam > 1 || words.is_active()) beam_ = std::make_unique<CtcBeamSearch>(options, words);
}

void CtcSearch::advance(std::span<const float> logits) {
  require(std::ssize(logits) % classes_ == 0, "CTC search: {} logits are not whole frames of {} classes",
          logits.size(), classes_);
  for (; !logits.empty(); logits = logits.subspan(classes_), ++frame_) {
    if (beam_) {
      beam_->advance(logits.first(classes_));
    } else {
      const std::span<const float> scores = logits.first(classes_);
      const std::int32_t symbol = best_class(scores);
      extend_ctc_path(best_, frame_, symbol, scores[symbol] - log_normalizer(scores), classes_ - 1);
    }
  }
}

void extend_ctc_path(ScoredPath& best, Index frame, std::int32_t symbol, double log_probability,
                     Index blank) {
  require_number(log_probability);
  best.score += log_probability;
  if (symbol == blank) return;
  Path& path = best.path;
  if (path.empty() || path.back().symbol != symbol || path.back().end != frame)
    path.push_back({symbol, frame, frame, impossible});
  path.back().end = frame + 1;
  path.back().log_probability = std::max(path.back().log_probability, log_probability);
}

std::vector<ScoredPath> CtcSearch::results() const {
  return beam_ ? beam_->results(paths_wanted_) : std::vector{best_};
}

std::vector<ScoredPath> search_ctc(std::span<const float> logits, Index classes, const SearchOptions& options,
                                   const WordScorer& words) {
  CtcSearch search(classes, options, words);
  search.advance(logits);
  return search.results();
}

Transcript ctc_greedy(std::span<const float> logits, std::span<const std::string> symbols,
                      double frame_seconds) {
  return spell(search_ctc(logits, std::ssize(symbols) + 1, {})[0].path, symbols, frame_seconds);
}

}  // namespace asr

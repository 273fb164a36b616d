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
      take_best_class(logits.first(classes_));
    }
  }
}

void CtcSearch::take_best_class(std::span<const float> scores) {
  require_numbers(scores);
  const std::int32_t symbol = best_class(scores);
  const double log_probability = scores[symbol] - log_normalizer(scores);
  best_.score += log_probability;
  if (symbol == classes_ - 1) return;
  Path& path = best_.path;
  if (path.empty() || path.back().symbol != symbol || path.back().end != frame_)
    path.push_back({symbol, frame_, frame_, impossible});
  path.back().end = frame_ + 1;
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

#include "asr/decoder/ctc_search.h"

#include "asr/decoder/greedy.h"
#include "scores.h"

namespace asr {
namespace {

ScoredPath best_path(std::span<const float> logits, Index classes) {
  ScoredPath best;
  Path& path = best.path;
  for (Index frame = 0; frame < std::ssize(logits) / classes; ++frame) {
    const std::span<const float> scores = logits.subspan(frame * classes, classes);
    require_numbers(scores);
    const std::int32_t symbol = best_class(scores);
    const double log_probability = scores[symbol] - log_normalizer(scores);
    best.score += log_probability;
    if (symbol == classes - 1) continue;
    if (path.empty() || path.back().symbol != symbol || path.back().end != frame)
      path.push_back({symbol, frame, frame, impossible});
    path.back().end = frame + 1;
    path.back().log_probability = std::max(path.back().log_probability, log_probability);
  }
  return best;
}

}  // namespace

std::vector<ScoredPath> search_ctc(std::span<const float> logits, Index classes, const SearchOptions& options,
                                   const WordScorer& words) {
  require(std::ssize(logits) % classes == 0, "CTC search: {} logits are not whole frames of {} classes",
          logits.size(), classes);
  if (options.beam <= 1 && !words.is_active()) return {best_path(logits, classes)};
  CtcBeamSearch search(options, words);
  for (; !logits.empty(); logits = logits.subspan(classes)) search.advance(logits.first(classes));
  return search.results(paths_wanted(options));
}

Transcript ctc_greedy(std::span<const float> logits, std::span<const std::string> symbols,
                      double frame_seconds) {
  return spell(search_ctc(logits, std::ssize(symbols) + 1, {})[0].path, symbols, frame_seconds);
}

}  // namespace asr

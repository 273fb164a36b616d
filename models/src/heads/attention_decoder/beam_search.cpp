// Beam search as Whisper's: a window's search ends once it has as many finished hypotheses as the beam is
// wide, and those are ranked by their score per token.

#include <algorithm>
#include <bit>
#include <cmath>

#include "heads/attention_decoder/hypothesis.h"

namespace asr {
namespace {

struct BeamRow {
  Index window;
  DecoderHypothesis hypothesis;
  WordScorer::State words;
};

struct Extension {
  Index row;
  std::int32_t token;
  float log_probability;
  double boost;
  double score;
  WordScorer::State words;
};

class TokenBeamSearch {
 public:
  TokenBeamSearch(const TokenSearch& search, const SearchOptions& options, const WordScorer& words)
      : search_(search), options_(options), words_(words), finished_(search.decoder.rows()) {
    for (Index window = 0; window < std::ssize(finished_); ++window)
      rows_.push_back({window, {}, words.start()});
  }

  WindowHypotheses run() && {
    std::vector tokens(rows_.size(), static_cast<std::int32_t>(search_.head.config().control.no_timestamps));
    for (Index step = 0; !rows_.empty(); ++step) {
      const std::vector<Index> parents = advance(extensions(step, tokens));
      tokens.clear();
      for (const BeamRow& row : rows_) tokens.push_back(row.hypothesis.tokens.back());
      if (!parents.empty()) search_.decoder.keep(parents);
    }
    for (std::vector<DecoderHypothesis>& own : finished_) {
      std::ranges::stable_sort(own, std::greater(), &DecoderHypothesis::mean_score);
    }
    return std::move(finished_);
  }

 private:
  // Runs the decoder, and returns each window's candidates.
  std::vector<std::vector<Extension>> extensions(Index step, const std::vector<std::int32_t>& tokens) const {
    Context& ctx = search_.ctx;
    const Index count = std::ssize(rows_);
    const Sequence on_device = search_.head.logits(ctx, search_.decoder.step(search_.upload(tokens)));
    const Tensor chosen = Tensor::empty(ctx, {2, count}, DType::i32);
    search_.chooser.choose(on_device, step, 0, chosen);
    const std::vector<std::int32_t> best = chosen.to_host<std::int32_t>(ctx);
    const std::vector<float> all_logits = on_device.values.to_host(ctx);

    std::vector<std::vector<Extension>> by_window(finished_.size());
    for (Index row = 0; row < count; ++row) {
      const float* logits = &all_logits[row * on_device.width()];
      const auto best_log_probability = std::bit_cast<float>(best[count + row]);
      require_number(best[row] <= search_.head.end_of_text() ? best_log_probability : INFINITY);
      for (const std::int32_t token : likely_tokens(step, logits, best[row])) {
        Extension own{row, token, best_log_probability + (logits[token] - logits[best[row]]),
                      0,   0,     rows_[row].words};
        if (words_.is_active())
          own.boost = token == search_.head.end_of_text() ? words_.finish(own.words)
                                                          : words_.advance(own.words, token);
        own.score = rows_[row].hypothesis.score + own.log_probability + own.boost;
        by_window[rows_[row].window].push_back(own);
      }
    }
    return by_window;
  }

  std::vector<std::int32_t> likely_tokens(Index step, const float* logits, std::int32_t best) const {
    const auto least = static_cast<float>(logits[best] - options_.margin);
    std::vector<std::int32_t> tokens;
    for (std::int32_t token = 0; token <= search_.head.end_of_text(); ++token) {
      if (token == best || (logits[token] >= least && search_.chooser.allows(step, token)))
        tokens.push_back(token);
    }
    if (std::ssize(tokens) > options_.most_labels) {
      std::ranges::nth_element(tokens, tokens.begin() + options_.most_labels, std::greater(),
                               [&](std::int32_t token) { return logits[token]; });
      tokens.resize(options_.most_labels);
    }
    return tokens;
  }

  // Replaces the rows with the best candidates, and returns the row that each of those continues.
  std::vector<Index> advance(std::vector<std::vector<Extension>> by_window) {
    std::vector<BeamRow> next;
    std::vector<Index> parents;
    for (Index window = 0; window < std::ssize(by_window); ++window) {
      std::vector<Extension>& candidates = by_window[window];
      std::ranges::stable_sort(candidates, std::greater(), &Extension::score);
      const Index first = std::ssize(next);
      for (const Extension& candidate : candidates) {
        if (std::ssize(next) - first == options_.beam ||
            candidate.score < candidates[0].score - options_.margin)
          break;
        DecoderHypothesis own = rows_[candidate.row].hypothesis;
        own.score += candidate.boost;
        if (own.extend(candidate.token, candidate.log_probability, search_.head.end_of_text(),
                       search_.seconds[window], search_.steps_left() == 0)) {
          own.trail = search_.decoder.trail(candidate.row);
          finished_[window].push_back(std::move(own));
        } else {
          next.push_back({window, std::move(own), candidate.words});
          parents.push_back(candidate.row);
        }
      }
      if (std::ssize(next) > first && is_settled(window, next[first].hypothesis)) {
        next.resize(first);
        parents.resize(first);
      }
    }
    rows_ = std::move(next);
    return parents;
  }

  // Unlikely early endings may fill the list, so the search goes on while its best row beats them all.
  bool is_settled(Index window, const DecoderHypothesis& best_live) const {
    return std::ssize(finished_[window]) >= options_.beam &&
           std::ranges::any_of(finished_[window], [&](const DecoderHypothesis& each) {
             return each.mean_score() >= best_live.mean_score();
           });
  }

  const TokenSearch& search_;
  const SearchOptions& options_;
  const WordScorer& words_;
  std::vector<BeamRow> rows_;
  WindowHypotheses finished_;
};

}  // namespace

WindowHypotheses search_token_beams(const TokenSearch& search, const SearchOptions& options,
                                    const WordScorer& words) {
  return TokenBeamSearch(search, options, words).run();
}

}  // namespace asr

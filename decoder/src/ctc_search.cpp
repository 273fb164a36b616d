#include "asr/decoder/ctc_search.h"

#include <map>

#include "asr/decoder/greedy.h"
#include "prefix.h"
#include "scores.h"

namespace asr {
namespace {

Path best_path(std::span<const float> logits, Index classes) {
  Path path;
  for (Index frame = 0; frame < std::ssize(logits) / classes; ++frame) {
    const std::span<const float> scores = logits.subspan(frame * classes, classes);
    const std::int32_t best = best_class(scores);
    if (best == classes - 1) continue;
    if (path.empty() || path.back().symbol != best || path.back().end != frame)
      path.push_back({best, frame, frame, impossible});
    path.back().end = frame + 1;
    path.back().log_probability =
        std::max(path.back().log_probability, scores[best] - log_normalizer(scores));
  }
  return path;
}

class PrefixSearch {
 public:
  explicit PrefixSearch(Index width) : width_(width) {}

  void advance(Index frame, std::span<const float> logits) {
    const double normalizer = log_normalizer(logits);
    const std::vector<std::int32_t> labels = likely_labels(logits, normalizer - beam_margin, width_);
    next_.clear();
    for (const Hypothesis& from : beam_) {
      offer(from.prefix, from.total() + logits.back() - normalizer, &Hypothesis::in_blank);
      Emission last = from.prefix.last();
      for (const std::int32_t label : labels) {
        const double score = logits[label] - normalizer;
        const double before = label == last.symbol ? from.in_blank : from.total();
        if (before + score > beam_[0].total() - beam_margin) {
          offer(from.prefix.then({label, frame, frame + 1, score}), before + score, &Hypothesis::in_label);
        }
      }
      if (last.symbol < 0 || from.in_label == impossible) continue;
      const double held = logits[last.symbol] - normalizer;
      last = {last.symbol, last.first, frame + 1, std::max(last.log_probability, held)};
      offer(from.prefix.without_last().then(last), from.in_label + held, &Hypothesis::in_label);
    }
    beam_.clear();
    for (const auto& [text, hypothesis] : next_) beam_.push_back(hypothesis);
    std::ranges::stable_sort(beam_, std::greater(), &Hypothesis::total);
    beam_.resize(std::min(std::ssize(beam_), width_));
  }

  Path best() const { return beam_[0].prefix.path(); }

 private:
  struct Hypothesis {
    Prefix prefix;  // with the timing of the largest contribution
    double in_blank = impossible;
    double in_label = impossible;
    double largest = impossible;

    double total() const { return log_add(in_blank, in_label); }
  };

  void offer(const Prefix& prefix, double score, double Hypothesis::* ending) {
    Hypothesis& merged = next_[prefix.text()];
    merged.*ending = log_add(merged.*ending, score);
    if (score < merged.largest) return;
    merged.largest = score;
    merged.prefix = prefix;
  }

  Index width_;
  std::vector<Hypothesis> beam_{{.in_blank = 0}};  // best first
  std::map<std::uint64_t, Hypothesis> next_;       // by text
};

}  // namespace

Path search_ctc(std::span<const float> logits, Index classes, const SearchOptions& options) {
  require(std::ssize(logits) % classes == 0, "CTC search: {} logits are not whole frames of {} classes",
          logits.size(), classes);
  require_numbers(logits);
  if (options.beam <= 1) return best_path(logits, classes);
  PrefixSearch search(options.beam);
  for (Index frame = 0; frame < std::ssize(logits) / classes; ++frame)
    search.advance(frame, logits.subspan(frame * classes, classes));
  return search.best();
}

Transcript ctc_greedy(std::span<const float> logits, std::span<const std::string> symbols,
                      double frame_seconds) {
  return spell(search_ctc(logits, std::ssize(symbols) + 1, {}), symbols, frame_seconds);
}

}  // namespace asr

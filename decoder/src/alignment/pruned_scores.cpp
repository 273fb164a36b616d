#include "asr/decoder/pruned_scores.h"

#include <numeric>

#include "scores.h"

namespace asr {

float PrunedScores::Step::score_of(std::int32_t label) const {
  const auto index = std::find(labels.begin(), labels.begin() + count, label) - labels.begin();
  return index < count ? scores[index] : other;
}

void PrunedScores::add_ctc(std::span<const float> logits, Index classes) {
  std::vector<std::int32_t> order(classes - 1);
  const int count = static_cast<int>(std::min<Index>(Step::kept, classes - 1));
  const Index ranked = std::min<Index>(count + 1, classes - 1);
  for (; !logits.empty(); logits = logits.subspan(classes)) {
    const std::span<const float> row = logits.first(classes);
    require_numbers(row);
    const auto normalizer = static_cast<float>(log_normalizer(row));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + ranked, std::greater(),
                              [&](std::int32_t label) { return row[label]; });
    Step step{std::ssize(steps_), row.back() - normalizer, row[order[ranked - 1]] - normalizer, count};
    for (int i = 0; i < count; ++i) {
      step.labels[i] = order[i];
      step.scores[i] = row[order[i]] - normalizer;
    }
    steps_.push_back(step);
  }
}

PrunedScores PrunedScores::of_transducer(const Path& path, Index frames) {
  // The log-probability of every other class, relative to the class that the transducer emitted.
  constexpr float unwritten = -5;
  PrunedScores scores;
  auto emission = path.begin();
  for (Index frame = 0; frame < frames; ++frame) {
    const Step blank{frame, 0, unwritten, 0};
    scores.steps_.push_back(blank);
    for (; emission != path.end() && (emission->first <= frame || frame + 1 == frames); ++emission) {
      const auto score = static_cast<float>(emission->log_probability);
      const auto duration = static_cast<std::int32_t>(std::max<Index>(emission->end - frame, 0));
      scores.steps_.push_back(
          {frame, score + unwritten, score + unwritten, 1, {emission->symbol}, {score}, duration});
      scores.steps_.push_back(blank);
    }
  }
  return scores;
}

Path PrunedScores::greedy_path() const {
  Path path;
  for (Index at = 0; at < std::ssize(steps_); ++at) {
    const Step& step = steps_[at];
    if (step.is_blank()) continue;
    if (path.empty() || path.back().symbol != step.labels[0] || path.back().end != at)
      path.push_back({step.labels[0], at, at, step.scores[0]});
    path.back().end = at + 1;
    path.back().log_probability = std::max<double>(path.back().log_probability, step.scores[0]);
  }
  return path;
}

}  // namespace asr

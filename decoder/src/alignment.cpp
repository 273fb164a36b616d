#include "asr/decoder/alignment.h"

#include "scores.h"

namespace asr {
namespace {

// State 2i + 1 is label i, and the even ones are blanks.
class CtcLattice {
 public:
  CtcLattice(std::span<const float> logits, Index classes, std::span<const std::int32_t> labels,
             Index most_bytes)
      : logits_(logits),
        classes_(classes),
        labels_(labels),
        frames_(std::ssize(logits) / classes),
        states_((2 * std::ssize(labels)) + 1),
        band_(std::min(states_, std::max<Index>(most_bytes / std::max<Index>(frames_, 1), 64))),
        moves_(frames_ * band_),
        frames_after_(states_) {
    for (Index state = states_ - 3; state >= 0; --state)
      frames_after_[state] = 1 + frames_after_[state + (can_skip_to(state + 2) ? 2 : 1)];
    const Index needed = labels.empty() ? 0 : 1 + frames_after_[1];
    require(needed <= frames_,
            "the transcript needs {} frames, but the recording has {}; check that they belong together",
            needed, frames_);
  }

  Path best_path() {
    std::vector<double> scores(states_, impossible);  // outside the band too
    scores[0] = 0;
    for (Index frame = 0, first = 0; frame < frames_; ++frame) {
      firsts_.push_back(first);
      first = advance(scores, frame, first);
    }
    Path path(labels_.size());
    Index state = states_ > 1 && scores[states_ - 2] > scores[states_ - 1] ? states_ - 2 : states_ - 1;
    for (Index frame = frames_; frame-- > 0; state -= moves_[(frame * band_) + state - firsts_[frame]]) {
      if (state % 2 == 0) continue;
      Emission& own = path[state / 2];
      const double heard = std::max(row(frame)[labels_[state / 2]] - log_normalizer(row(frame)), least);
      own = own.end == 0 ? Emission{labels_[state / 2], frame, frame + 1, heard}
                         : Emission{own.symbol, frame, own.end, std::max(own.log_probability, heard)};
    }
    return path;
  }

 private:
  static constexpr double least = -100;  // so that a label which the model rules out still finds a place

  std::span<const float> row(Index frame) const { return logits_.subspan(frame * classes_, classes_); }

  bool can_skip_to(Index state) const {
    return state % 2 == 1 && state >= 3 && labels_[state / 2] != labels_[(state / 2) - 1];
  }

  // Returns where the next frame's band starts. States that could no longer reach the end are ruled out, so
  // the best one always can.
  Index advance(std::vector<double>& scores, Index frame, Index first) {
    const std::span<const float> heard = row(frame);
    require_numbers(heard);
    const double floor = std::ranges::max(heard) + least;
    Index best = first + band_ - 1;
    for (Index state = best; state >= first; --state) {
      std::uint8_t move = state >= 1 && scores[state - 1] > scores[state] ? 1 : 0;
      if (can_skip_to(state) && scores[state - 2] > scores[state - move]) move = 2;
      moves_[(frame * band_) + state - first] = move;
      const double own = std::max<double>(heard[state % 2 == 1 ? labels_[state / 2] : classes_ - 1], floor);
      scores[state] = frame + frames_after_[state] < frames_ ? scores[state - move] + own : impossible;
      if (scores[state] > scores[best]) best = state;
    }
    std::fill(scores.begin() + firsts_[std::max<Index>(frame - 1, 0)], scores.begin() + first, impossible);
    return std::clamp(best - (band_ / 2), first, states_ - band_);
  }

  std::span<const float> logits_;
  Index classes_;
  std::span<const std::int32_t> labels_;
  Index frames_;
  Index states_;
  Index band_;
  std::vector<std::uint8_t> moves_;  // [frames, band]: how many states back each came from
  std::vector<Index> frames_after_;  // that each state needs to reach the end
  std::vector<Index> firsts_;        // of each frame's band
};

}  // namespace

Path align_ctc(std::span<const float> logits, Index classes, std::span<const std::int32_t> labels,
               Index most_bytes) {
  return CtcLattice(logits, classes, labels, most_bytes).best_path();
}

Path align_transducer(TransducerScorer& scorer, Index frames, std::span<const std::int32_t> labels) {
  const Index count = std::ssize(labels);
  if (count == 0) return {};
  require(frames > 0, "the recording is too short to have a frame");
  std::vector<TransducerScorer::Query> queries{{0, 0, scorer.start()}};
  for (const std::int32_t label : labels) {
    const TransducerScorer::Step step{queries.back().state, label};
    queries.push_back({0, 0, scorer.extend({&step, 1})[0]});
  }

  std::vector<double> scores(count + 1, impossible);  // by labels written, on entering a frame
  scores[0] = 0;
  std::vector<double> written(frames * count,
                              impossible);  // a label's log-probability, where the best path writes it
  for (Index frame = 0; frame < frames; ++frame) {
    for (TransducerScorer::Query& query : queries) query.frame = frame;
    const std::vector<float> logits = scorer.logits(queries);
    require_numbers(logits);
    for (Index done = 0; done <= count; ++done) {
      const std::span<const float> row = std::span(logits).subspan(done * scorer.classes(), scorer.classes());
      const double normalizer = log_normalizer(row);
      if (done < count && scores[done] + row[labels[done]] - normalizer > scores[done + 1]) {
        written[(frame * count) + done] = row[labels[done]] - normalizer;
        scores[done + 1] = scores[done] + written[(frame * count) + done];
      }
      scores[done] += row.back() - normalizer;
    }
  }
  Path path(count);
  for (Index done = count - 1, frame = frames - 1; done >= 0; --done) {
    while (frame > 0 && written[(frame * count) + done] == impossible) --frame;
    path[done] = {labels[done], frame, frame + 1, written[(frame * count) + done]};
  }
  return path;
}

}  // namespace asr

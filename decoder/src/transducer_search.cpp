#include "asr/decoder/transducer_search.h"

#include <numeric>
#include <utility>

#include "finishing.h"
#include "prefix.h"
#include "scores.h"

namespace asr {
namespace {

using State = TransducerScorer::State;
using Step = TransducerScorer::Step;
using Query = TransducerScorer::Query;
using Results = std::vector<std::vector<ScoredPath>>;

// Label looping: each utterance runs over its blanks to its next label, and then the predictor steps once for
// all.
class GreedySearch {
 public:
  GreedySearch(TransducerScorer& scorer, std::span<const std::int32_t> frames)
      : scorer_(scorer),
        frames_(frames),
        cursors_(frames.size(), {scorer.start()}),
        results_(frames.size(), {{}}) {}

  Results run() {
    std::vector<Index> writers(frames_.size());
    std::iota(writers.begin(), writers.end(), 0);
    while (!(writers = find_labels(writers)).empty()) {
      std::vector<Step> steps;
      steps.reserve(writers.size());
      for (const Index row : writers)
        steps.push_back({cursors_[row].state, results_[row][0].path.back().symbol});
      const std::vector<State> states = scorer_.extend(steps);
      for (std::size_t i = 0; i < writers.size(); ++i) cursors_[writers[i]].state = states[i];
    }
    return results_;
  }

 private:
  // Frames scored at a time. Most are blank, and a call costs more than a row.
  static constexpr Index window = 4;

  struct Cursor {
    State state;
    Index frame = 0;
    Index written = 0;  // on this frame
  };

  Index frames_ahead(Index row) const { return std::min(window, frames_[row] - cursors_[row].frame); }

  // Returns the utterances that found one before their end.
  std::vector<Index> find_labels(std::vector<Index> seekers) {
    std::vector<Index> writers;
    while (std::erase_if(seekers, [&](Index row) { return frames_ahead(row) == 0; }), !seekers.empty()) {
      std::vector<Query> queries;
      for (const Index row : seekers) {
        for (Index i = 0; i < frames_ahead(row); ++i)
          queries.push_back({row, cursors_[row].frame + i, cursors_[row].state});
      }
      const std::vector<float> logits = scorer_.logits(queries);
      require_numbers(logits);
      std::span<const float> rest = logits;
      for (const Index row : std::exchange(seekers, {})) {
        const Index size = frames_ahead(row) * scorer_.classes();
        (walk(row, rest.first(size)) ? writers : seekers).push_back(row);
        rest = rest.subspan(size);
      }
    }
    return writers;
  }

  // Whether it wrote a label.
  bool walk(Index row, std::span<const float> logits) {
    Cursor& cursor = cursors_[row];
    for (; !logits.empty(); logits = logits.subspan(scorer_.classes()), ++cursor.frame, cursor.written = 0) {
      const std::span<const float> scores = logits.first(scorer_.classes());
      const std::int32_t best = best_class(scores);
      if (best == scorer_.classes() - 1 || cursor.written == most_labels_a_frame) continue;
      results_[row][0].path.push_back(
          {best, cursor.frame, cursor.frame + 1, scores[best] - log_normalizer(scores)});
      ++cursor.written;
      return true;
    }
    return false;
  }

  TransducerScorer& scorer_;
  std::span<const std::int32_t> frames_;
  std::vector<Cursor> cursors_;
  Results results_;  // their scores are left at 0
};

// One utterance's beam. In each round, every open hypothesis either closes its frame with a blank or writes a
// label and stays open. Closed ones that spell the same labels are summed. When none is open, the next frame
// begins.
class Beam {
 public:
  struct Hypothesis {
    double score;
    Prefix prefix;
    State state;
    WordScorer::State words;
    bool stale = false;  // the state has yet to see the prefix's last label
  };

  Beam(Index frames, const SearchOptions& options, const WordScorer& words, const State& start)
      : frames_(frames),
        width_(options.beam),
        most_labels_(words.is_active() ? options.most_labels : std::min(options.most_labels, options.beam)),
        margin_(options.margin),
        words_(&words),
        open_{{0, {}, start, words.start()}} {}

  bool done() const { return frame_ == frames_; }
  Index frame() const { return frame_; }
  std::vector<Hypothesis>& open() { return open_; }
  std::vector<ScoredPath> results(int count) const {
    std::vector<std::pair<double, const Hypothesis*>> scored;
    scored.reserve(open_.size());
    for (const Hypothesis& each : open_) scored.emplace_back(each.score, &each);
    return best_finished(scored, count, *words_, [](const Hypothesis& each) { return each.prefix.path(); });
  }

  // `logits` has a row for each open hypothesis.
  void play_round(std::span<const float> logits, Index classes) {
    std::vector<double> normalizers;
    for (std::size_t i = 0; i < open_.size(); ++i) {
      const std::span<const float> row = logits.subspan(i * classes, classes);
      normalizers.push_back(log_normalizer(row));
      close(open_[i], row.back() - normalizers.back());
    }
    keep_best(closed_, std::ssize(closed_));
    // Words aside, scores only fall; so what is below this could only add a little to one that is above it.
    const double least = std::max(closed_[0].score - margin_,
                                  std::ssize(closed_) >= width_ ? closed_[width_ - 1].score : impossible);

    std::vector<Hypothesis> longer;
    for (std::size_t i = 0; i < open_.size() && round_ < most_labels_a_frame; ++i) {
      const std::span<const float> row = logits.subspan(i * classes, classes);
      const Hypothesis& from = open_[i];
      const double weakest = least - from.score - words_->most_gain(from.words) + normalizers[i];
      for (const std::int32_t label : likely_labels(row, weakest, most_labels_)) {
        const double heard = row[label] - normalizers[i];
        WordScorer::State words = from.words;
        const double score = from.score + heard + words_->advance(words, label);
        if (score > least)
          longer.push_back(
              {score, from.prefix.then({label, frame_, frame_ + 1, heard}), from.state, words, true});
      }
    }
    ++round_;
    if (longer.empty()) {
      longer = std::exchange(closed_, {});
      ++frame_;
      round_ = 0;
    }
    keep_best(longer, width_);
    open_ = std::move(longer);
  }

 private:
  static void keep_best(std::vector<Hypothesis>& hypotheses, Index count) {
    std::ranges::stable_sort(hypotheses, std::greater(), &Hypothesis::score);
    hypotheses.resize(std::min(std::ssize(hypotheses), count));
  }

  void close(Hypothesis hypothesis, double blank) {
    hypothesis.score += blank;
    const auto same = std::ranges::find(closed_, hypothesis.prefix.text(),
                                        [&](const Hypothesis& each) { return each.prefix.text(); });
    if (same == closed_.end()) {
      closed_.push_back(hypothesis);
      return;
    }
    if (hypothesis.score > same->score) same->prefix = hypothesis.prefix;  // for its timing
    same->score = log_add(same->score, hypothesis.score);
  }

  Index frames_;
  Index width_;
  Index most_labels_;
  double margin_;
  const WordScorer* words_;
  Index frame_ = 0;
  Index round_ = 0;
  std::vector<Hypothesis> open_;  // best first
  std::vector<Hypothesis> closed_;
};

void refresh_states(TransducerScorer& scorer, std::vector<Beam>& beams) {
  std::vector<Step> steps;
  std::vector<Beam::Hypothesis*> stale;
  for (Beam& beam : beams) {
    for (Beam::Hypothesis& hypothesis : beam.open()) {
      if (!std::exchange(hypothesis.stale, false)) continue;
      steps.push_back({hypothesis.state, hypothesis.prefix.last().symbol});
      stale.push_back(&hypothesis);
    }
  }
  if (steps.empty()) return;
  const std::vector<State> states = scorer.extend(steps);
  for (std::size_t i = 0; i < stale.size(); ++i) stale[i]->state = states[i];
}

// The utterances play their rounds together, each at its own frame.
Results beam_search(TransducerScorer& scorer, std::span<const std::int32_t> frames,
                    const SearchOptions& options, const WordScorer& words) {
  const State start = scorer.start();
  std::vector<Beam> beams;
  for (const std::int32_t count : frames) beams.emplace_back(count, options, words, start);
  while (!std::ranges::all_of(beams, &Beam::done)) {
    refresh_states(scorer, beams);
    std::vector<Query> queries;
    for (Index row = 0; row < std::ssize(beams); ++row) {
      if (beams[row].done()) continue;
      for (const Beam::Hypothesis& hypothesis : beams[row].open())
        queries.push_back({row, beams[row].frame(), hypothesis.state});
    }
    const std::vector<float> logits = scorer.logits(queries);
    require_numbers(logits);
    std::span<const float> rest = logits;
    for (Beam& beam : beams) {
      if (beam.done()) continue;
      const Index size = std::ssize(beam.open()) * scorer.classes();
      beam.play_round(rest.first(size), scorer.classes());
      rest = rest.subspan(size);
    }
  }
  Results results(beams.size());
  std::ranges::transform(beams, results.begin(),
                         [&](const Beam& beam) { return beam.results(paths_wanted(options)); });
  return results;
}

}  // namespace

Results search_transducer(TransducerScorer& scorer, std::span<const std::int32_t> frames,
                          const SearchOptions& options, const WordScorer& words) {
  return options.beam <= 1 && !words.is_active() ? GreedySearch(scorer, frames).run()
                                                 : beam_search(scorer, frames, options, words);
}

}  // namespace asr

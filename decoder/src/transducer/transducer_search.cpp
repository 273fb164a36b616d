#include "asr/decoder/transducer_search.h"

#include <numeric>
#include <utility>

#include "finishing.h"
#include "prefix.h"
#include "scores.h"
#include "transducer/tdt_search.h"

namespace asr {
namespace {

using State = TransducerScorer::State;
using Step = TransducerScorer::Step;
using Query = TransducerScorer::Query;
using Results = std::vector<std::vector<ScoredPath>>;

// Batched greedy transducer decoding by label looping: each utterance skips blanks up to its next label, and
// then the prediction network takes one step for the whole batch.
class GreedySearch final : public TransducerSearch {
 public:
  GreedySearch(Index utterances, const State& start)
      : cursors_(utterances, {start}), results_(utterances, {{}}) {}

  Results results() const override { return results_; }

  void advance(TransducerScorer& scorer, std::span<const std::int32_t> frames) override {
    for (std::size_t row = 0; row < cursors_.size(); ++row) {
      cursors_[row].first = cursors_[row].end;
      cursors_[row].end += frames[row];
    }
    std::vector<Index> emitting(cursors_.size());
    std::iota(emitting.begin(), emitting.end(), 0);
    while (!(emitting = find_labels(scorer, emitting)).empty()) {
      std::vector<Step> steps;
      steps.reserve(emitting.size());
      for (const Index row : emitting)
        steps.push_back({cursors_[row].state, results_[row][0].path.back().symbol});
      const std::vector<State> states = scorer.extend(steps);
      for (std::size_t i = 0; i < emitting.size(); ++i) cursors_[emitting[i]].state = states[i];
    }
  }

 private:
  // The number of frames that the joint network scores per call. Most frames are blank, and a call costs more
  // than an extra row.
  static constexpr Index window = 4;

  struct Cursor {
    State state;
    Index frame = 0;
    Index written = 0;  // The number of labels emitted on the current frame.
    Index first = 0;    // The scorer currently holds the utterance's frames [first, end).
    Index end = 0;
  };

  Index frames_ahead(Index row) const { return std::min(window, cursors_[row].end - cursors_[row].frame); }

  // Advances each utterance to its next label, and returns those that emitted one before running out of
  // frames.
  std::vector<Index> find_labels(TransducerScorer& scorer, std::vector<Index> searching) {
    std::vector<Index> emitting;
    while (std::erase_if(searching, [&](Index row) { return frames_ahead(row) == 0; }), !searching.empty()) {
      std::vector<Query> queries;
      for (const Index row : searching) {
        for (Index i = 0; i < frames_ahead(row); ++i)
          queries.push_back({row, cursors_[row].frame - cursors_[row].first + i, cursors_[row].state});
      }
      const std::vector<float> logits = scorer.logits(queries);
      require_numbers(logits);
      std::span<const float> rest = logits;
      for (const Index row : std::exchange(searching, {})) {
        const Index size = frames_ahead(row) * scorer.classes();
        (walk(row, rest.first(size), scorer.classes()) ? emitting : searching).push_back(row);
        rest = rest.subspan(size);
      }
    }
    return emitting;
  }

  // Advances one utterance over the scored frames until it emits a label. Returns false if all were blank.
  bool walk(Index row, std::span<const float> logits, Index classes) {
    Cursor& cursor = cursors_[row];
    for (; !logits.empty(); logits = logits.subspan(classes), ++cursor.frame, cursor.written = 0) {
      const std::span<const float> scores = logits.first(classes);
      const std::int32_t best = best_class(scores);
      if (best == classes - 1 || cursor.written == most_labels_a_frame) continue;
      results_[row][0].path.push_back(
          {best, cursor.frame, cursor.frame + 1, scores[best] - log_normalizer(scores)});
      ++cursor.written;
      return true;
    }
    return false;
  }

  std::vector<Cursor> cursors_;
  Results results_;  // The best path of each utterance. Greedy search leaves the path scores at 0.
};

// The transducer beam search of one utterance. In each round, every open hypothesis either emits a blank,
// which closes it for this frame, or emits a label and stays open. Closed hypotheses with the same labels are
// merged by summing their probabilities. The next frame begins when none is open.
class Beam {
 public:
  struct Hypothesis {
    double score;
    Prefix prefix;
    State state;
    WordScorer::State words;
    bool stale = false;  // True if the prediction network has not yet consumed the prefix's last label.
  };

  Beam(const SearchOptions& options, const WordScorer& words, const State& start)
      : width_(options.beam),
        max_labels_(words.is_active() ? options.most_labels : std::min(options.most_labels, options.beam)),
        margin_(options.margin),
        words_(&words),
        open_{{0, {}, start, words.start()}} {}

  void add_frames(Index count) { first_ = std::exchange(end_, end_ + count); }
  bool done() const { return frame_ == end_; }
  // Returns the current frame, relative to the frames that were added last.
  Index frame() const { return frame_ - first_; }
  std::vector<Hypothesis>& open() { return open_; }
  std::vector<ScoredPath> results(int count) const {
    std::vector<std::pair<double, const Hypothesis*>> scored;
    scored.reserve(open_.size());
    for (const Hypothesis& each : open_) scored.emplace_back(each.score, &each);
    return best_finished(scored, count, *words_, [](const Hypothesis& each) { return each.prefix.path(); });
  }

  // Runs one round of expansion. `logits` has a row for each open hypothesis.
  void expand_round(std::span<const float> logits, Index classes) {
    std::vector<double> normalizers;
    for (std::size_t i = 0; i < open_.size(); ++i) {
      const std::span<const float> row = logits.subspan(i * classes, classes);
      normalizers.push_back(log_normalizer(row));
      close(open_[i], row.back() - normalizers.back());
    }
    keep_best(closed_, std::ssize(closed_));
    // The pruning threshold. Apart from word scores, a hypothesis's score only falls, so one below the
    // threshold could add little to one above it.
    const double least = std::max(closed_[0].score - margin_,
                                  std::ssize(closed_) >= width_ ? closed_[width_ - 1].score : impossible);

    std::vector<Hypothesis> longer;
    for (std::size_t i = 0; i < open_.size() && round_ < most_labels_a_frame; ++i) {
      const std::span<const float> row = logits.subspan(i * classes, classes);
      const Hypothesis& from = open_[i];
      const double weakest = least - from.score - words_->max_gain(from.words) + normalizers[i];
      for (const std::int32_t label : likely_labels(row, weakest, max_labels_)) {
        const double acoustic = row[label] - normalizers[i];
        WordScorer::State words = from.words;
        const double score = from.score + acoustic + words_->advance(words, label);
        if (score > least)
          longer.push_back(
              {score, from.prefix.then({label, frame_, frame_ + 1, acoustic}), from.state, words, true});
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
    // The merged hypothesis keeps the timestamps of the more likely one.
    if (hypothesis.score > same->score) same->prefix = hypothesis.prefix;
    same->score = log_add(same->score, hypothesis.score);
  }

  Index width_;
  Index max_labels_;
  double margin_;
  const WordScorer* words_;
  Index first_ = 0;
  Index frame_ = 0;
  Index end_ = 0;
  Index round_ = 0;
  std::vector<Hypothesis> open_;  // The hypotheses that may still emit on this frame, best first.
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

// Batched transducer beam search. All utterances expand their beams in one call to the networks, each at its
// own frame.
class BeamSearch final : public TransducerSearch {
 public:
  BeamSearch(Index utterances, const State& start, const SearchOptions& options, const WordScorer& words)
      : beams_(utterances, Beam(options, words, start)), paths_wanted_(paths_wanted(options)) {}

  void advance(TransducerScorer& scorer, std::span<const std::int32_t> frames) override {
    for (std::size_t row = 0; row < beams_.size(); ++row) beams_[row].add_frames(frames[row]);
    while (!std::ranges::all_of(beams_, &Beam::done)) expand_round(scorer);
  }

  Results results() const override {
    Results results(beams_.size());
    std::ranges::transform(beams_, results.begin(),
                           [&](const Beam& beam) { return beam.results(paths_wanted_); });
    return results;
  }

 private:
  void expand_round(TransducerScorer& scorer) {
    refresh_states(scorer, beams_);
    std::vector<Query> queries;
    for (Index row = 0; row < std::ssize(beams_); ++row) {
      if (beams_[row].done()) continue;
      for (const Beam::Hypothesis& hypothesis : beams_[row].open())
        queries.push_back({row, beams_[row].frame(), hypothesis.state});
    }
    const std::vector<float> logits = scorer.logits(queries);
    require_numbers(logits);
    std::span<const float> rest = logits;
    for (Beam& beam : beams_) {
      if (beam.done()) continue;
      const Index size = std::ssize(beam.open()) * scorer.classes();
      beam.expand_round(rest.first(size), scorer.classes());
      rest = rest.subspan(size);
    }
  }

  std::vector<Beam> beams_;
  int paths_wanted_;
};

}  // namespace

std::unique_ptr<TransducerSearch> TransducerSearch::make(Index utterances, TransducerScorer& scorer,
                                                         const SearchOptions& options,
                                                         const WordScorer& words) {
  const State start = scorer.start();
  const bool is_greedy = options.beam <= 1 && !words.is_active();
  if (!scorer.durations().empty()) {
    return is_greedy ? make_tdt_greedy_search(utterances, start)
                     : make_tdt_beam_search(utterances, start, options, words);
  }
  if (is_greedy) return std::make_unique<GreedySearch>(utterances, start);
  return std::make_unique<BeamSearch>(utterances, start, options, words);
}

}  // namespace asr

// Time-synchronous beam search for a token-and-duration transducer. Durations spread the hypotheses over
// several frames, and their scores are comparable only on the same frame. So each frame has a beam of its
// own, in which hypotheses wait until the search reaches it.

#include <deque>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "finishing.h"
#include "prefix.h"
#include "transducer/tdt_search.h"

namespace asr {
namespace {

struct TdtHypothesis {
  double score;
  Prefix prefix;
  TransducerScorer::State state;
  WordScorer::State words;
  bool stale = false;  // True if the prediction network has not yet consumed the prefix's last label.
};
using TdtHypotheses = std::vector<TdtHypothesis>;

// Sums the hypotheses that have the same labels, and keeps the best `count`, the best first. A sum has the
// timestamps of its likeliest term.
void merge_and_keep_best(TdtHypotheses& hypotheses, Index count) {
  std::ranges::stable_sort(hypotheses, std::greater(), &TdtHypothesis::score);
  std::unordered_map<std::uint64_t, std::size_t> places;
  TdtHypotheses merged;
  for (TdtHypothesis& each : hypotheses) {
    const auto [place, is_new] = places.try_emplace(each.prefix.text(), merged.size());
    if (is_new) {
      merged.push_back(std::move(each));
    } else {
      merged[place->second].score = log_add(merged[place->second].score, each.score);
    }
  }
  std::ranges::stable_sort(merged, std::greater(), &TdtHypothesis::score);
  merged.resize(std::min(std::ssize(merged), count));
  hypotheses = std::move(merged);
}

// The search of one utterance. Each round expands the open hypotheses, which are on the current frame. Labels
// of duration 0 are open in the next round; when there are none, the search moves on.
class TdtBeam {
 public:
  TdtBeam(const SearchOptions& options, const WordScorer& words, const TransducerScorer::State& start)
      : width_(options.beam),
        max_labels_(words.is_active() ? options.most_labels : std::min(options.most_labels, options.beam)),
        margin_(options.margin),
        words_(&words),
        open_{{0, {}, start, words.start()}} {}

  void add_frames(Index count) { first_ = std::exchange(end_, end_ + count); }
  bool done() const { return frame_ >= end_; }
  // Returns the current frame, relative to the frames that were added last.
  Index frame() const { return frame_ - first_; }
  TdtHypotheses& open() { return open_; }

  // The same labels reach several frames, so the prediction network's states are cached by their labels.
  void remember_state(const TdtHypothesis& hypothesis) {
    states_[hypothesis.prefix.text()] = {hypothesis.state, frame_};
  }

  std::vector<ScoredPath> results(int count) const {
    TdtHypotheses all = open_;
    for (const TdtHypotheses& beam : waiting_) all.insert(all.end(), beam.begin(), beam.end());
    merge_and_keep_best(all, std::ssize(all));
    std::vector<std::pair<double, const TdtHypothesis*>> scored;
    scored.reserve(all.size());
    for (const TdtHypothesis& each : all) scored.emplace_back(each.score, &each);
    return best_finished(scored, count, *words_,
                         [&](const TdtHypothesis& each) { return ending_by(each.prefix.path(), end_); });
  }

  // `logits` has a row for each open hypothesis.
  void expand_round(const TransducerScorer& scorer, std::span<const float> logits) {
    const std::span<const Index> durations = scorer.durations();
    waiting_.resize(durations.back());
    std::vector<Source> sources;
    sources.reserve(open_.size());
    for (Index i = 0; i < std::ssize(open_); ++i) {
      const TdtLogits row(scorer, logits, i);
      sources.push_back({&open_[i], row, log_normalizer(row.tokens), log_normalizer(row.durations)});
      add_blanks(sources.back(), durations);
    }
    std::vector<Extension> extensions = extensions_of(sources);
    TdtHypotheses staying;
    const bool may_stay = ++round_ < most_tdt_labels_a_frame;
    for (std::size_t k = 0; k < durations.size(); ++k) {
      const bool stays = durations[k] == 0 && may_stay;
      add_labels(extensions, k, durations[k], stays ? staying : waiting_after(durations[k]));
    }
    for (TdtHypotheses& beam : waiting_) merge_and_keep_best(beam, width_);
    merge_and_keep_best(staying, width_);
    reopen(std::move(staying));
    while (open_.empty()) move_to_next_frame();
  }

 private:
  // An open hypothesis with the joint network's output for it.
  struct Source {
    const TdtHypothesis* hypothesis;
    TdtLogits logits;
    double token_normalizer;
    double duration_normalizer;

    double token(std::size_t index) const { return logits.tokens[index] - token_normalizer; }
    double duration(std::size_t index) const { return logits.durations[index] - duration_normalizer; }
  };
  // A hypothesis with one more label, before a duration is chosen.
  struct Extension {
    const Source* source;
    std::int32_t label;
    double score;
    WordScorer::State words;
  };
  struct CachedState {
    TransducerScorer::State state;
    Index last_used;
  };

  TdtHypotheses& waiting_after(Index duration) { return waiting_[std::max<Index>(duration, 1) - 1]; }

  void add_blanks(const Source& source, std::span<const Index> durations) {
    for (std::size_t k = 0; k < durations.size(); ++k) {
      TdtHypothesis& later = waiting_after(durations[k]).emplace_back(*source.hypothesis);
      later.score += source.token(source.logits.tokens.size() - 1) + source.duration(k);
    }
  }

  double best_waiting() const {
    double best = impossible;
    for (const TdtHypotheses& beam : waiting_) {
      for (const TdtHypothesis& each : beam) best = std::max(best, each.score);
    }
    return best;
  }

  std::vector<Extension> extensions_of(std::span<const Source> sources) const {
    std::vector<Extension> extensions;
    double least = best_waiting() - margin_;
    for (const Source& source : sources) {
      const TdtHypothesis& from = *source.hypothesis;
      const double weakest = least - from.score - words_->max_gain(from.words) + source.token_normalizer;
      for (const std::int32_t label : likely_labels(source.logits.tokens, weakest, max_labels_)) {
        WordScorer::State words = from.words;
        const double score = from.score + source.token(label) + words_->advance(words, label);
        if (score > least) extensions.push_back({&source, label, score, words});
        least = std::max(least, score - margin_);
      }
    }
    std::erase_if(extensions, [=](const Extension& each) { return each.score < least; });
    return extensions;
  }

  // Adds the best extensions to `beam`, each with the duration whose index is `k`.
  void add_labels(std::span<const Extension> extensions, std::size_t k, Index duration,
                  TdtHypotheses& beam) const {
    std::vector<std::pair<double, const Extension*>> ranked;
    ranked.reserve(extensions.size());
    for (const Extension& each : extensions)
      ranked.emplace_back(each.score + each.source->duration(k), &each);
    const Index count = std::min(width_, std::ssize(ranked));
    std::ranges::partial_sort(ranked, ranked.begin() + count, std::greater());
    for (const auto& [score, each] : std::span(ranked).first(count)) {
      if (score == impossible) break;
      const TdtHypothesis& from = *each->source->hypothesis;
      const Emission emission{each->label, frame_, frame_ + duration, each->source->token(each->label)};
      beam.push_back({score, from.prefix.then(emission), from.state, each->words, true});
    }
  }

  // The score that a hypothesis on the current frame needs. Apart from word scores, its score can only fall,
  // so it is dropped if a full beam of different texts has already got further with better scores.
  double score_to_beat() const {
    std::vector<const TdtHypothesis*> ahead;
    for (const TdtHypotheses& beam : waiting_) {
      for (const TdtHypothesis& each : beam) ahead.push_back(&each);
    }
    std::ranges::sort(ahead, std::greater(), &TdtHypothesis::score);
    const double least = best_waiting() - margin_;
    std::unordered_set<std::uint64_t> texts;
    for (const TdtHypothesis* each : ahead) {
      texts.insert(each->prefix.text());
      if (std::ssize(texts) == width_) return std::max(least, each->score);
    }
    return least;
  }

  // `hypotheses` are sorted, the best first.
  void reopen(TdtHypotheses hypotheses) {
    open_ = std::move(hypotheses);
    if (open_.empty()) return;
    const double least = std::max(score_to_beat(), open_[0].score - margin_);
    std::erase_if(open_, [=](const TdtHypothesis& each) { return each.score < least; });
    for (TdtHypothesis& each : open_) {
      const auto cached = states_.find(each.prefix.text());
      if (cached == states_.end()) continue;
      cached->second.last_used = frame_;
      each.state = cached->second.state;
      each.stale = false;
    }
  }

  void move_to_next_frame() {
    ++frame_;
    round_ = 0;
    TdtHypotheses arrived = std::move(waiting_.front());
    waiting_.pop_front();
    waiting_.emplace_back();
    reopen(std::move(arrived));
    std::erase_if(states_,
                  [&](const auto& entry) { return frame_ - entry.second.last_used > std::ssize(waiting_); });
  }

  Index width_;
  Index max_labels_;
  double margin_;
  const WordScorer* words_;
  Index first_ = 0;
  Index frame_ = 0;  // In a stream, a duration may take it past `end_`.
  Index end_ = 0;
  Index round_ = 0;
  TdtHypotheses open_;                 // Never empty between rounds.
  std::deque<TdtHypotheses> waiting_;  // The beam of each frame after the current one.
  std::unordered_map<std::uint64_t, CachedState> states_;
};

// All utterances expand their beams in one call to the networks, each at its own frame.
class TdtBeamSearch final : public TransducerSearch {
 public:
  TdtBeamSearch(Index utterances, const TransducerScorer::State& start, const SearchOptions& options,
                const WordScorer& words)
      : beams_(utterances, TdtBeam(options, words, start)), paths_wanted_(paths_wanted(options)) {}

  void advance(TransducerScorer& scorer, std::span<const std::int32_t> frames) override {
    for (std::size_t row = 0; row < beams_.size(); ++row) beams_[row].add_frames(frames[row]);
    while (!std::ranges::all_of(beams_, &TdtBeam::done)) {
      step_predictor(scorer);
      expand_round(scorer);
    }
  }

  std::vector<std::vector<ScoredPath>> results() const override {
    std::vector<std::vector<ScoredPath>> results(beams_.size());
    std::ranges::transform(beams_, results.begin(),
                           [&](const TdtBeam& beam) { return beam.results(paths_wanted_); });
    return results;
  }

 private:
  void step_predictor(TransducerScorer& scorer) {
    std::vector<TransducerScorer::Step> steps;
    std::vector<std::pair<TdtBeam*, TdtHypothesis*>> stale;
    for (TdtBeam& beam : beams_) {
      if (beam.done()) continue;
      for (TdtHypothesis& hypothesis : beam.open()) {
        if (!std::exchange(hypothesis.stale, false)) continue;
        steps.push_back({hypothesis.state, hypothesis.prefix.last().symbol});
        stale.emplace_back(&beam, &hypothesis);
      }
    }
    if (steps.empty()) return;
    const std::vector<TransducerScorer::State> states = scorer.extend(steps);
    for (std::size_t i = 0; i < stale.size(); ++i) {
      const auto [beam, hypothesis] = stale[i];
      hypothesis->state = states[i];
      beam->remember_state(*hypothesis);
    }
  }

  void expand_round(TransducerScorer& scorer) {
    std::vector<TransducerScorer::Query> queries;
    for (Index row = 0; row < std::ssize(beams_); ++row) {
      if (beams_[row].done()) continue;
      for (const TdtHypothesis& hypothesis : beams_[row].open())
        queries.push_back({row, beams_[row].frame(), hypothesis.state});
    }
    const std::vector<float> logits = scorer.logits(queries);
    std::span<const float> rest = logits;
    for (TdtBeam& beam : beams_) {
      if (beam.done()) continue;
      const Index size = std::ssize(beam.open()) * scorer.outputs();
      beam.expand_round(scorer, rest.first(size));
      rest = rest.subspan(size);
    }
  }

  std::vector<TdtBeam> beams_;
  int paths_wanted_;
};

}  // namespace

std::unique_ptr<TransducerSearch> make_tdt_beam_search(Index utterances, const TransducerScorer::State& start,
                                                       const SearchOptions& options,
                                                       const WordScorer& words) {
  return std::make_unique<TdtBeamSearch>(utterances, start, options, words);
}

}  // namespace asr

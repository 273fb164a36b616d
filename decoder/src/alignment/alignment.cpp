// Forced alignment by Viterbi search over CTC states. Each word is preceded by two extra states: a pause
// state, and a mismatch (garbage) state that absorbs any speech. An epsilon transition from one mismatch
// state to the next skips a word.

#include "asr/decoder/alignment.h"

#include "alignment/anchors.h"
#include "scores.h"

namespace asr {
namespace {

// Costs are in nats, relative to each step's most likely class. They were tuned on AN4's dev set.
// A step's cost is capped, so that even a label that the model rules out can be aligned.
constexpr double max_step_cost = 20;
constexpr double mismatch_opening_cost = 16;
constexpr double untranscribed_step_cost = 2;
constexpr double unspoken_label_cost = 4;
// This small cost keeps a word from stretching over a long pause.
constexpr double blank_within_word_cost = 0.02;

constexpr double unreached = std::numeric_limits<double>::infinity();

// Offsets of the states within a word. The label states come last, with a blank state between each pair.
constexpr Index pause_state = 0;
constexpr Index mismatch_state = 1;
constexpr Index label_states = 2;

// Special back-pointers. The values 0, 1 and 2 mean that the best path came from that many states earlier, at
// the previous step.
enum Entry : std::uint8_t {
  from_last_word = 3,  // The path came from the previous word's last label, at the previous step.
  from_skipped_word    // The path came from the previous word's mismatch state, at the same step.
};

class StepCosts {
 public:
  StepCosts(std::span<const WordLabels> words, std::int32_t space) : space_(space) {
    for (const WordLabels& word : words) {
      if (!word.empty()) labels_.resize(std::max<std::size_t>(labels_.size(), std::ranges::max(word) + 1));
    }
  }

  void load(const PrunedScores::Step& step) {
    const auto cost = [&](float score) { return std::min<double>(step.best() - score, max_step_cost); };
    std::ranges::fill(labels_, cost(step.other));
    for (int i = 0; i < step.count; ++i) {
      if (step.labels[i] < std::ssize(labels_)) labels_[step.labels[i]] = cost(step.scores[i]);
    }
    blank = cost(step.blank) + blank_within_word_cost;
    pause = cost(space_ < 0 ? step.blank : std::max(step.blank, step.score_of(space_)));
    mismatch = std::min(pause, untranscribed_step_cost);
  }
  // Loads the costs of a virtual step after the last one, in which only the pause and mismatch states are
  // reachable.
  void load_end() {
    std::ranges::fill(labels_, unreached);
    blank = unreached;
    pause = mismatch = 0;
  }
  double label(std::int32_t symbol) const { return labels_[symbol]; }

  double blank = 0;
  double pause = 0;
  double mismatch = 0;

 private:
  std::int32_t space_;
  std::vector<double> labels_;
};

class Aligner {
 public:
  Aligner(const PrunedScores& scores, std::span<const WordLabels> words, std::int32_t space,
          Mismatch mismatch)
      : steps_(scores.steps()), words_(words), mismatch_(mismatch), step_costs_(words, space) {
    first_states_.push_back(0);
    for (Index word = 0; word <= std::ssize(words); ++word)
      first_states_.push_back(first_states_.back() +
                              std::max<Index>((2 * std::ssize(labels_of(word))) + 1, 2));
    cut_into_segments(windows_between_anchors(scores, words, space));
  }

  std::vector<Path> run() {
    // To save memory, the forward pass keeps only the costs at the start of each segment. The backtrace
    // recomputes each segment's back-pointers from them.
    std::vector<std::vector<double>> checkpoints;
    std::vector<double> costs{0};
    Index first_state = 0;
    for (const SearchWindow& segment : segments_) {
      costs.erase(costs.begin(), costs.begin() + (first_states_[segment.first_word] - first_state));
      costs.resize(width_of(segment), unreached);
      first_state = first_states_[segment.first_word];
      checkpoints.push_back(costs);
      search(segment, costs);
    }
    Index word = std::ssize(words_);
    Index state = costs[costs.size() - 2] <= costs.back() ? pause_state : mismatch_state;
    require(costs[costs.size() - 2 + state] < unreached,
            "the transcript is too long for the recording; check that they belong together");

    std::vector<Path> paths(words_.size());
    for (std::size_t i = segments_.size(); i-- > 0; checkpoints.pop_back()) {
      if (i + 1 < segments_.size()) search(segments_[i], checkpoints.back());
      trace_back(segments_[i], word, state, paths);
    }
    return paths;
  }

 private:
  std::span<const std::int32_t> labels_of(Index word) const {
    return word >= 0 && word < std::ssize(words_) ? words_[word] : std::span<const std::int32_t>();
  }
  Index width_of(const SearchWindow& window) const {
    return first_states_[window.end_word] - first_states_[window.first_word];
  }

  // Splits the search windows into segments whose back-pointers, at one byte per cell, fit the memory limit.
  void cut_into_segments(std::vector<SearchWindow> windows) {
    constexpr Index max_segment_cells = Index{1} << 27U;
    // This is enough to align about an hour of speech without any anchor.
    constexpr Index max_window_cells = 10'000'000'000;
    ++windows.back().end_step;
    for (SearchWindow window : windows) {
      require((window.end_step - window.first_step) * width_of(window) <= max_window_cells,
              "words {} to {} of the transcript match nothing in the recording, which is too many to search "
              "through; check that they belong together",
              window.first_word + 1, window.end_word - 1);
      const Index length = std::max<Index>(max_segment_cells / width_of(window), 1);
      for (const Index end = window.end_step; window.first_step < end; window.first_step = window.end_step) {
        window.end_step = std::min(window.first_step + length, end);
        segments_.push_back(window);
      }
    }
  }

  // Returns the cost of entering the mismatch state before a word. It is free for a word that the vocabulary
  // cannot spell, and halved before and after the text, where extra speech is common.
  double opening_cost(Index word) const {
    const Index count = std::ssize(words_);
    if (word < count && words_[word].empty()) return 0;
    if (mismatch_ == Mismatch::forbidden) return unreached;
    return word == 0 || word == count ? mismatch_opening_cost / 2 : mismatch_opening_cost;
  }
  double skipping_cost(Index word) const {
    if (words_[word].empty()) return 0;
    return mismatch_ == Mismatch::forbidden ? unreached
                                            : unspoken_label_cost * static_cast<double>(words_[word].size());
  }

  // Runs the Viterbi recursion over the segment's steps, updating `costs` and storing the back-pointers in
  // `moves_`.
  void search(const SearchWindow& segment, std::vector<double>& costs) {
    moves_.resize((segment.end_step - segment.first_step) * costs.size());
    std::vector<double> next(costs.size());
    std::uint8_t* moves = moves_.data();
    for (Index step = segment.first_step; step < segment.end_step; ++step, moves += costs.size()) {
      if (step < std::ssize(steps_)) {
        step_costs_.load(steps_[step]);
      } else {
        step_costs_.load_end();
      }
      double skipping = unreached;
      for (Index word = segment.first_word; word < segment.end_word; ++word) {
        const Index at = first_states_[word] - first_states_[segment.first_word];
        const double last_word = at == 0 || labels_of(word - 1).empty() ? unreached : costs[at - 1];
        skipping = advance_word(word, last_word, skipping, &costs[at], &next[at], moves + at);
      }
      costs.swap(next);
    }
  }

  // Runs one Viterbi step for one word's states, from `costs` to `next`. `last_word` is the cost of the
  // previous word's last label, and `skipping` is the cost of skipping that word. Returns the cost of
  // skipping this word.
  double advance_word(Index word, double last_word, double skipping, const double* costs, double* next,
                      std::uint8_t* moves) const {
    double best = 0;
    const auto start = [&](Index state) {
      best = costs[state];
      moves[state] = 0;
    };
    const auto consider = [&](Index state, double cost, std::uint8_t move) {
      moves[state] = cost < best ? move : moves[state];
      best = std::min(best, cost);
    };
    start(pause_state);
    consider(pause_state, last_word, from_last_word);
    next[pause_state] = best + step_costs_.pause;

    start(mismatch_state);
    consider(mismatch_state, costs[pause_state] + opening_cost(word), 1);
    consider(mismatch_state, last_word + opening_cost(word), from_last_word);
    consider(mismatch_state, skipping, from_skipped_word);
    const double mismatch = best;
    next[mismatch_state] = mismatch + step_costs_.mismatch;

    const std::span<const std::int32_t> labels = labels_of(word);
    for (Index i = 0; i < std::ssize(labels); ++i) {
      const Index state = label_states + (2 * i);
      start(state);
      if (i == 0 || labels[i] != labels[i - 1]) consider(state, costs[state - 2], 2);
      consider(state, costs[state - 1], 1);
      if (i == 0 && last_word < unreached && words_[word - 1].back() != labels[0])
        consider(state, last_word, from_last_word);
      next[state] = best + step_costs_.label(labels[i]);
      if (i + 1 == std::ssize(labels)) break;
      start(state + 1);
      consider(state + 1, costs[state], 1);
      next[state + 1] = best + step_costs_.blank;
    }
    return word < std::ssize(words_) ? mismatch + skipping_cost(word) : unreached;
  }

  // Follows the back-pointers through one segment. `word` and `state` start at its last step, and end at the
  // step before its first.
  void trace_back(const SearchWindow& segment, Index& word, Index& state, std::vector<Path>& paths) const {
    for (Index step = segment.end_step; step-- > segment.first_step;) {
      if (state >= label_states && state % 2 == 0) emit(word, (state - label_states) / 2, step, paths[word]);
      const auto move = [&] {
        return moves_[((step - segment.first_step) * width_of(segment)) + first_states_[word] -
                      first_states_[segment.first_word] + state];
      };
      while (move() == from_skipped_word) --word;
      if (move() == from_last_word) {
        state = 2 * std::ssize(words_[--word]);
      } else {
        state -= move();
      }
    }
  }

  void emit(Index word, Index index, Index step, Path& path) const {
    const std::int32_t label = words_[word][index];
    const double score = std::max<double>(steps_[step].score_of(label), -100);
    path.resize(words_[word].size());
    Emission& own = path[index];
    own = own.end == 0 ? Emission{label, step, step + 1, score}
                       : Emission{label, step, own.end, std::max(own.log_probability, score)};
  }

  const std::deque<PrunedScores::Step>& steps_;
  std::span<const WordLabels> words_;
  Mismatch mismatch_;
  StepCosts step_costs_;
  // The index of the first state of each word and of the end of the text, followed by the total number of
  // states.
  std::vector<Index> first_states_;
  std::vector<SearchWindow> segments_;
  // The [steps, states] back-pointers of the segment that was searched last.
  std::vector<std::uint8_t> moves_;
};

}  // namespace

std::vector<Path> align_words(const PrunedScores& scores, std::span<const WordLabels> words,
                              std::int32_t space, Mismatch mismatch) {
  return Aligner(scores, words, space, mismatch).run();
}

}  // namespace asr

#pragma once

#include "asr/decoder/hot_phrases.h"
#include "asr/decoder/language_model.h"

namespace asr {

/// Shallow fusion: computes, label by label, what the language model and hot words add to a hypothesis's
/// score, in nats. An unfinished word is scored by the best unigram that it could still become (look-ahead),
/// so that hypotheses compare fairly in mid-word. At the word's end, the true n-gram score replaces that
/// estimate.
class WordScorer {
 public:
  struct Settings {
    /// The text of each label, in the language model's letter case. A space ends a word.
    std::vector<std::string> spellings;
    const NgramModel* ngrams = nullptr;
    Lexicon lexicon;  ///< Empty if the language model does not store its word strings.
    LmWeights weights{0, 0};
    bool closed = false;
    bool scores_end = true;  ///< Whether the probability of </s> is added at the end of the utterance.
    /// Each hot word or phrase, with its boost in nats.
    std::vector<std::pair<std::string, double>> hot_words;
    /// For byte-level models: each complete UTF-8 character is scored as a word.
    bool by_character = false;

    // The rest is for models that write case or punctuation.

    /// Marks that belong to a language model's word between two letters, and are ignored elsewhere.
    std::string inner_marks;
    /// The labels' texts against which `hot_words` are matched, if not `spellings`: in lower case, and with
    /// spaces for punctuation. A label's three texts have the same length, with `padding` where needed.
    std::vector<std::string> folded_spellings;
    /// Like `folded_spellings`, but in their own case, for `cased_hot_words`.
    std::vector<std::string> cased_spellings;
    std::vector<std::pair<std::string, double>> cased_hot_words;
  };

  struct State {
    History history;
    std::uint32_t node = Lexicon::root;
    HotPhrases::Node hot_node = HotPhrases::start;
    HotPhrases::Node cased_node = HotPhrases::start;
    float expected = 0;  ///< The unweighted language model look-ahead score of the current unfinished word.

    std::uint16_t characters = 0;
    std::uint8_t bytes = 0;
    bool in_hot_word = false;  ///< False if the hot phrases have just seen a word boundary.
    char mark = 0;             ///< An inner mark that joins the word if a letter follows.
    /// The current word's bytes, for lookup when there is no lexicon. A longer word counts as unknown.
    std::array<char, 45> letters{};
  };

  /// The unweighted log-probability (about 1 in 20) that each character of an out-of-vocabulary word adds to
  /// that of <unk>.
  static constexpr float unknown_character = -3;
  /// A floor on the log-probability of <unk>. A closed-vocabulary model makes it almost impossible, but an
  /// out-of-vocabulary hot word is scored as <unk>.
  static constexpr float min_unknown_score = -20;

  /// A byte in a label's text that stands for nothing.
  static constexpr char padding = 0;

  WordScorer() = default;
  explicit WordScorer(Settings settings);

  /// False if there is no language model and no hot word, so that every score is 0.
  bool is_active() const { return settings_.ngrams != nullptr || !hot_.empty(); }
  bool is_closed() const { return settings_.closed; }
  void set_weights(const LmWeights& weights) { settings_.weights = weights; }

  State start() const { return {start_}; }
  /// Advances `state` by a label, and returns the change in score, or minus infinity if a closed vocabulary
  /// forbids the label.
  double advance(State& state, std::int32_t label) const;
  /// Returns the score for ending the utterance in this state.
  double finish(State state) const;

  /// Upper bounds for pruning: `max_gain_within_word` bounds what a label adds if it does not end a word, and
  /// `max_gain` bounds what any label adds.
  double max_gain_within_word() const { return hot_.max_gain() + cased_hot_.max_gain(); }
  double max_gain(const State& state) const;
  /// True if this is the only label that ends a word, as the space is in a character vocabulary.
  bool only_ends_word(std::int32_t label) const { return label == only_word_end_; }
  bool ends_word(std::int32_t label) const { return is_active() && ends_word_[label] != 0; }

 private:
  double match_hot_phrases(State& state, char folded, char cased) const;
  double match_language_model(State& state, char byte) const;
  double add_byte(State& state, char byte) const;
  double end_word(State& state) const;
  WordId word_of(const State& state) const;

  Settings settings_;
  std::vector<std::uint8_t> ends_word_;
  std::int32_t only_word_end_ = -1;
  float unknown_expected_ = 0;
  History start_;
  WordId end_ = unknown_word;
  HotPhrases hot_;
  HotPhrases cased_hot_;
};

}  // namespace asr

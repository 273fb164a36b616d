#pragma once

#include "asr/decoder/hot_phrases.h"
#include "asr/decoder/language_model.h"

namespace asr {

/// What a language model and hot words add to a hypothesis's score, in nats, label by label.
///
/// A word pays as it is spelt, by the likeliest unigram that it could still become, so that hypotheses
/// compare fairly in mid-word. Its end swaps that for the true score.
class WordScorer {
 public:
  struct Settings {
    std::vector<std::string>
        spellings;  ///< Of the labels, in the language model's case. A space ends a word.
    const NgramModel* ngrams = nullptr;
    Lexicon lexicon;  ///< Empty if the model's spellings are not known.
    LmWeights weights{0, 0};
    bool closed = false;
    bool scores_end = true;                                 ///< With </s>.
    std::vector<std::pair<std::string, double>> hot_words;  ///< As `HotPhrases` takes them.
    bool by_character = false;  ///< For labels that are bytes: each whole character is a word.
  };

  struct State {
    History history;
    std::uint32_t node = Lexicon::root;
    HotPhrases::Node hot_node = HotPhrases::start;
    float expected = 0;  ///< Of the language model, for the word so far, unweighted.

    std::uint16_t characters = 0;
    std::uint8_t bytes = 0;
    std::array<char, 45> letters{};  ///< For want of a lexicon. A longer word is unknown.
  };

  /// Of each character of a word that the language model lacks, beside <unk>'s, unweighted: about 1 in 20.
  static constexpr float unknown_character = -3;
  /// A closed model has no <unk> worth the name, but a hot word must be able to stand in it.
  static constexpr float least_unknown = -20;

  WordScorer() = default;
  explicit WordScorer(Settings settings);

  /// False if it never adds anything.
  bool is_active() const { return settings_.ngrams != nullptr || !hot_.empty(); }
  bool is_closed() const { return settings_.closed; }
  void set_weights(const LmWeights& weights) { settings_.weights = weights; }

  State start() const { return {start_}; }
  /// What the label adds; minus infinity if it cannot come here.
  double advance(State& state, std::int32_t label) const;
  /// What the end of the utterance adds.
  double finish(State state) const;

  /// No label adds more than this, unless it ends a word; and none more than `most_gain`.
  double most_gain_within_word() const { return hot_.most_gain(); }
  double most_gain(const State& state) const;
  /// Whether no other label ends a word, as with characters.
  bool only_ends_word(std::int32_t label) const { return label == only_word_end_; }
  bool ends_word(std::int32_t label) const { return is_active() && ends_word_[label] != 0; }

 private:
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
};

}  // namespace asr

#include "asr/decoder/word_scorer.h"

#include <algorithm>
#include <bit>
#include <numbers>
#include <utility>

#include "asr/core/words.h"
#include "scores.h"

namespace asr {
namespace {

float in_nats(float log10) { return log10 * std::numbers::ln10_v<float>; }

// In UTF-8, the number of leading one bits in the first byte is the character's length in bytes.
bool is_whole_character(const WordScorer::State& state) {
  return state.bytes >= std::countl_one(static_cast<unsigned char>(state.letters[0]));
}

}  // namespace

WordScorer::WordScorer(Settings settings)
    : settings_(std::move(settings)), hot_(settings_.hot_words), cased_hot_(settings_.cased_hot_words) {
  for (const std::string& spelling : settings_.spellings)
    ends_word_.push_back(settings_.by_character || spelling.find(' ') != std::string::npos ? 1 : 0);
  if (std::ranges::count(ends_word_, 1) == 1)
    only_word_end_ = static_cast<std::int32_t>(std::ranges::find(ends_word_, 1) - ends_word_.begin());
  if (const NgramModel* ngrams = settings_.ngrams) {
    History none;
    unknown_expected_ = std::max(in_nats(ngrams->score(none, unknown_word)), min_unknown_score);
    start_ = ngrams->sentence_start();
    end_ = ngrams->find(end_mark);
  }
}

double WordScorer::add_byte(State& state, char byte) const {
  if (state.bytes < state.letters.size()) state.letters[state.bytes] = byte;
  if (state.bytes < std::numeric_limits<std::uint8_t>::max()) ++state.bytes;
  if (starts_character(byte) && state.characters < std::numeric_limits<std::uint16_t>::max())
    ++state.characters;

  const float before = state.expected;
  if (const Lexicon& lexicon = settings_.lexicon; !lexicon.empty()) {
    state.node = lexicon.child(state.node, byte);
    if (state.node != Lexicon::nowhere) {
      state.expected = in_nats(lexicon[state.node].best);
    } else if (hot_.is_favoured(state.hot_node)) {
      state.expected = unknown_expected_;
    } else if (settings_.closed) {
      return impossible;
    } else {
      state.expected = unknown_expected_ + (unknown_character * static_cast<float>(state.characters));
    }
    state.expected = std::min(state.expected, before);
  }
  return settings_.weights.weight * (state.expected - before);
}

WordId WordScorer::word_of(const State& state) const {
  if (!settings_.lexicon.empty())
    return state.node == Lexicon::nowhere ? unknown_word : settings_.lexicon[state.node].word;
  return state.bytes > state.letters.size() ? unknown_word
                                            : settings_.ngrams->find({state.letters.data(), state.bytes});
}

double WordScorer::end_word(State& state) const {
  if (state.bytes == 0) return 0;
  double gain = 0;
  if (settings_.ngrams != nullptr) {
    const WordId word = word_of(state);
    const bool stray = word == unknown_word && !hot_.is_favoured(state.hot_node);
    if (stray && settings_.closed) return impossible;
    float score = in_nats(settings_.ngrams->score(state.history, word));
    if (word == unknown_word) score = std::max(score, min_unknown_score);
    if (stray) score += unknown_character * static_cast<float>(state.characters);
    gain += (settings_.weights.weight * (score - state.expected)) + settings_.weights.word_bonus;
  }
  state = {.history = state.history,
           .hot_node = state.hot_node,
           .cased_node = state.cased_node,
           .in_hot_word = state.in_hot_word};
  return gain;
}

double WordScorer::match_hot_phrases(State& state, char folded, char cased) const {
  if (folded == ' ' && !state.in_hot_word) return 0;
  double gain = 0;
  if (folded != padding) {
    state.in_hot_word = folded != ' ';
    gain += hot_.advance(state.hot_node, folded);
  }
  if (cased != padding && !cased_hot_.empty()) gain += cased_hot_.advance(state.cased_node, cased);
  return gain;
}

double WordScorer::match_language_model(State& state, char byte) const {
  if (byte == padding) return 0;
  // A closed vocabulary of single characters contains no space.
  if (byte == ' ') return settings_.by_character && settings_.closed ? impossible : end_word(state);
  if (!settings_.inner_marks.empty() && settings_.inner_marks.find(byte) != std::string::npos) {
    if (state.bytes > 0) state.mark = byte;
    return 0;
  }
  const double gain = state.mark != 0 ? add_byte(state, std::exchange(state.mark, '\0')) : 0;
  return gain + add_byte(state, byte);
}

double WordScorer::advance(State& state, std::int32_t label) const {
  if (!is_active()) return 0;
  const bool has_forms = !settings_.folded_spellings.empty();
  const std::string& text = settings_.spellings[label];
  const std::string& folded = has_forms ? settings_.folded_spellings[label] : text;
  const std::string& cased = has_forms ? settings_.cased_spellings[label] : text;
  double gain = 0;
  // The hot phrases see each byte first, because the language model is lenient with a word that they favour.
  for (std::size_t i = 0; i < text.size() && gain != impossible; ++i) {
    gain += match_hot_phrases(state, folded[i], cased[i]);
    gain += match_language_model(state, text[i]);
    if (!settings_.by_character || !is_whole_character(state)) continue;
    gain += match_hot_phrases(state, ' ', ' ');
    gain += end_word(state);
  }
  return gain;
}

double WordScorer::finish(State state) const {
  double gain = match_hot_phrases(state, ' ', ' ');
  gain += end_word(state);
  gain -= hot_.partial_boost(state.hot_node) + cased_hot_.partial_boost(state.cased_node);
  if (settings_.ngrams == nullptr || !settings_.scores_end) return gain;

  return gain + (settings_.weights.weight * in_nats(settings_.ngrams->score(state.history, end_)));
}

double WordScorer::max_gain(const State& state) const {
  return max_gain_within_word() + std::max(settings_.weights.word_bonus, 0.0) -
         (settings_.weights.weight * state.expected);
}

}  // namespace asr

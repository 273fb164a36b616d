#include "word_matching.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "asr/core/check.h"
#include "asr/core/utf8.h"
#include "asr/core/words.h"
#include "asr/decoder/punctuation.h"
#include "asr/inference/writing_style.h"

namespace asr {
namespace {

using Case = TextRules::Case;

// The set of characters that a vocabulary can write.
class Characters {
 public:
  explicit Characters(std::string all) : all_(std::move(all)) {
    for (const std::string_view character : characters_of(all_)) {
      if (character.size() == 1) ascii_[static_cast<unsigned char>(character[0])] = true;
      set_.insert(character);
    }
  }
  Characters(const Characters&) = delete;
  Characters& operator=(const Characters&) = delete;
  ~Characters() = default;

  bool can_spell(std::string_view word) const {
    if (std::ranges::all_of(word, [&](unsigned char byte) { return ascii_[byte]; })) return true;
    return std::ranges::all_of(characters_of(word),
                               [&](std::string_view character) { return set_.contains(character); });
  }

 private:
  std::string all_;
  std::array<bool, 256> ascii_{};
  std::unordered_set<std::string_view> set_;
};

Index count_spellable(const Lexicon& lexicon, const std::string& alphabet) {
  const Characters characters(alphabet);
  Index count = 0;
  lexicon.for_each_word([&](std::string_view word) { count += characters.can_spell(word) ? 1 : 0; });
  return count;
}

// Counts the words that can be spelt with those characters of the alphabet that `is_allowed` accepts.
Index count_spellable(const Lexicon& lexicon, std::string_view alphabet,
                      FunctionRef<bool(std::string_view)> is_allowed) {
  std::string allowed;
  for (const std::string_view character : characters_of(alphabet))
    allowed += is_allowed(character) ? character : "";
  return count_spellable(lexicon, allowed);
}

Index count_words(const Lexicon& lexicon) {
  return std::ranges::count_if(lexicon.nodes(),
                               [](const Lexicon::Node& node) { return node.word != unknown_word; });
}

// For a language model that does not list its words: those of the model's labels that it knows, in any case.
Lexicon sample_of_words(const SearchTarget& target, const NgramModel& ngrams) {
  std::vector<Lexicon::Entry> entries;
  for (const std::string& spelling : target.vocabulary.spellings()) {
    for (const std::string_view word : words_of(spelling)) {
      for (const Case letter_case : {Case::keep, Case::lower, Case::upper}) {
        std::string text = target.text_rules.in_case(word, letter_case);
        if (const WordId id = ngrams.find(text); id != unknown_word)
          entries.push_back({std::move(text), id, 0});
      }
    }
  }
  return Lexicon(std::move(entries));
}

// Tells whether the words have case and punctuation. Even a plain list has a few exceptions, such as "I" and
// "mr.", while in punctuated text a good part of the distinct words have a mark attached.
LmSpelling spelling_of(const Lexicon& lexicon, const SearchTarget& target) {
  if (!writes_prose(target.text_rules, target.vocabulary)) return {};
  const std::string alphabet = encode_utf8(target.vocabulary.characters());
  const Index words = count_spellable(lexicon, alphabet);
  const auto is_rare = [&](double share, FunctionRef<bool(std::string_view)> is_special) {
    const Index others = count_spellable(lexicon, alphabet,
                                         [&](std::string_view character) { return !is_special(character); });
    return static_cast<double>(words - others) <= share * static_cast<double>(words);
  };
  LmSpelling spelling;
  for (const Case letter_case : {Case::lower, Case::upper}) {
    const auto has_other_case = [&](std::string_view character) {
      return target.text_rules.in_case(character, letter_case) != character;
    };
    if (spelling.letter_case == Case::keep && is_rare(0.01, has_other_case))
      spelling.letter_case = letter_case;
  }
  spelling.lacks_punctuation = is_rare(0.05, [](std::string_view character) {
    return is_only_punctuation(character) && character != "'" && character != "-";
  });
  if (spelling.lacks_punctuation)
    spelling.inner_marks =
        is_rare(0.005, [](std::string_view character) { return character == "-"; }) ? "'" : "'-";
  return spelling;
}

// The case in which a vocabulary that has only one can spell far more of the words, if there is such a case.
Case case_that_fits(const Lexicon& lexicon, const SearchTarget& target, Index& spellable) {
  const std::string alphabet = encode_utf8(target.vocabulary.characters());
  const Index words = count_words(lexicon);
  Case chosen = Case::keep;
  spellable = count_spellable(lexicon, alphabet);
  for (const Case other : {Case::upper, Case::lower}) {
    const Index count =
        2 * spellable < words ? count_spellable(lexicon, target.text_rules.in_case(alphabet, other)) : 0;
    if (count <= 2 * spellable) continue;
    chosen = other;
    spellable = count;
  }
  return chosen;
}

std::string for_language_model(std::string_view character, const LmSpelling& lm, const TextRules& rules) {
  if (!lm.lacks_punctuation || !is_only_punctuation(character))
    return rules.in_case(character, lm.letter_case);
  if (character == "’") return "'";
  return std::string(lm.inner_marks.find(character) != std::string::npos ? character : " ");
}

std::string marks_as_spaces(std::string_view text) {
  std::string spaced;
  for (const std::string_view character : characters_of(text))
    spaced += is_only_punctuation(character) ? " " : character;
  return spaced;
}

// Adds a label's three spellings, padded so that each character starts at the same byte in all of them.
void add_spellings(std::string_view label, const LmSpelling& lm, const TextRules& rules,
                   WordScorer::Settings& settings) {
  const std::array texts{&settings.spellings.emplace_back(), &settings.folded_spellings.emplace_back(),
                         &settings.cased_spellings.emplace_back()};
  for (const std::string_view character : characters_of(label)) {
    if (!is_utf8(character)) {  // A byte-level token may hold part of a character.
      for (std::string* text : texts) *text += character;
      continue;
    }
    const std::string cased = marks_as_spaces(character);
    *texts[0] += for_language_model(character, lm, rules);
    *texts[1] += rules.in_case(cased, Case::lower);
    *texts[2] += cased;
    const std::size_t longest = std::max({texts[0]->size(), texts[1]->size(), texts[2]->size()});
    for (std::string* text : texts) text->resize(longest, WordScorer::padding);
  }
}

// A model of word pieces can write a short word as one label, which costs less than 10 nats in many pauses.
// The search would then fill them with hot words. The rate was chosen on speechocean762's and German dev
// sets.
double default_boost(const Vocabulary& vocabulary, std::string_view phrase) {
  constexpr double full = 10;
  constexpr double per_character = 0.8;  // A Chinese, Japanese or Korean one counts twice.
  if (vocabulary.pieces() == nullptr && vocabulary.byte_level_bpe() == nullptr) return full;
  double boost = 0;
  for (const char32_t character : decode_utf8(phrase)) boost += per_character * display_width(character);
  return std::min(boost, full);
}

}  // namespace

LmSpelling find_lm_spelling(const SearchTarget& target, const WordScorer::Settings& settings,
                            const std::string& name, std::vector<std::string>& notes) {
  if (target.vocabulary.is_of_bytes()) return {};
  const Index words = count_words(settings.lexicon);
  if (words == 0) return spelling_of(sample_of_words(target, *settings.ngrams), target);

  LmSpelling spelling = spelling_of(settings.lexicon, target);
  Index spellable = 0;
  if (const Case other = case_that_fits(settings.lexicon, target, spellable); other != Case::keep) {
    spelling.letter_case = other;
    notes.push_back(fmt::format("{}: its words are in {} case, unlike the alphabet; the case is folded", name,
                                other == Case::upper ? "upper" : "lower"));
  }
  require(spellable > 0,
          "{}: none of its {} words can be spelt with the model's alphabet; build one from text in the "
          "model's script",
          name, words);
  if (10 * spellable < 9 * words)
    notes.push_back(fmt::format("{}: only {} of its {} words can be spelt with the model's alphabet", name,
                                spellable, words));
  return spelling;
}

void match_words(const SearchTarget& target, const LmSpelling& lm, bool spaced,
                 std::span<const HotWord> hot_words, WordScorer::Settings& settings) {
  // A phrase with capitals gets this much more of its boost where it is written with just those capitals.
  constexpr double share_for_case = 0.3;
  const TextRules& rules = target.text_rules;
  const bool bytes = target.vocabulary.is_of_bytes();
  const bool is_plain = !writes_prose(rules, target.vocabulary);
  settings.inner_marks = lm.inner_marks;
  for (const std::string& spelling : target.vocabulary.spellings()) {
    const std::string label = spaced || bytes ? spelling : spelling + " ";
    if (is_plain) {
      settings.spellings.push_back(bytes ? label : rules.in_case(label, lm.letter_case));
    } else {
      add_spellings(label, lm, rules, settings);
    }
  }

  const Characters characters(encode_utf8(target.vocabulary.characters()));
  for (const auto& [text, given_boost] : hot_words) {
    const std::string words = is_plain ? rules.normalize(text) : marks_as_spaces(rules.normalize(text));
    std::vector<std::string_view> parts = spaced ? words_of(words) : characters_of(words);
    std::erase(parts, " ");
    const std::string phrase = fmt::format("{}", fmt::join(parts, " "));
    const std::string folded = rules.in_case(phrase, is_plain ? lm.letter_case : Case::lower);
    const auto can_spell = [&](std::string_view form) {
      return std::ranges::all_of(words_of(form),
                                 [&](std::string_view word) { return characters.can_spell(word); });
    };
    require(!parts.empty() && (target.vocabulary.spells_any_text() || can_spell(phrase) ||
                               (!is_plain && can_spell(folded))),
            "the hot word \"{}\" cannot be spelt with the model's alphabet; write it as it sounds", text);
    const double boost = given_boost.value_or(default_boost(target.vocabulary, phrase));
    require(std::abs(boost) <= 100, "the boost of \"{}\" must be from -100 to 100", text);
    settings.hot_words.emplace_back(folded, boost);
    if (!is_plain && folded != phrase) settings.cased_hot_words.emplace_back(phrase, share_for_case * boost);
  }
}

}  // namespace asr

#pragma once

// Maps a model's labels onto the words of a language model and of hot phrases, which may differ from them in
// case and punctuation.

#include "asr/decoder/word_scorer.h"
#include "asr/inference/search_plan.h"

namespace asr {

/// How a language model writes its words, where that differs from the acoustic model.
struct LmSpelling {
  TextRules::Case letter_case = TextRules::Case::keep;
  bool lacks_punctuation = false;
  std::string inner_marks;  ///< The marks that it has inside words, although it lacks punctuation.
};

/// Finds the spelling that fits the language model in `settings`, and adds messages for the user to `notes`.
/// Throws if the vocabulary can spell none of its words. `name` is its file.
LmSpelling find_lm_spelling(const SearchTarget& target, const WordScorer::Settings& settings,
                            const std::string& name, std::vector<std::string>& notes);

/// Fills in the labels' spellings and the hot phrases. Unless `spaced`, each label is a word. Throws if a hot
/// word cannot be spelt.
void match_words(const SearchTarget& target, const LmSpelling& lm, bool spaced,
                 std::span<const HotWord> hot_words, WordScorer::Settings& settings);

}  // namespace asr

#pragma once

// A model that writes prose, as Parakeet does, gives a word several forms: with capitals, and with
// punctuation attached. Scoring, hot words, language models and forced alignment all treat those forms as one
// word.

#include <optional>

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"

namespace asr {

/// Returns the rules for a model's text without its case and punctuation, or nothing if it writes neither.
std::optional<TextRules> bare_rules_for(const TextRules& model_rules, const Vocabulary& vocabulary);

/// True if the model writes both cases or sentence punctuation, and its labels are whole characters.
inline bool writes_prose(const TextRules& rules, const Vocabulary& vocabulary) {
  return !vocabulary.is_of_bytes() && bare_rules_for(rules, vocabulary).has_value();
}

}  // namespace asr

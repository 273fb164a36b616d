#include "asr/inference/writing_style.h"

namespace asr {
namespace {

bool has_any_mark(const TextRules& rules, std::u32string_view marks) {
  return decode_utf8(rules.punctuation).find_first_of(marks) != std::u32string::npos;
}

}  // namespace

std::optional<TextRules> bare_rules_for(const TextRules& model_rules, const Vocabulary& vocabulary) {
  const bool is_off = model_rules.style == TextRules::Style::off;
  TextRules rules = is_off ? TextRules::for_symbols(vocabulary.characters()) : model_rules;
  // Without normalisation, the symbols may be phones or a transliteration, whose case and marks tell sounds
  // apart. Only prose has commas and full stops.
  const bool is_prose =
      is_off ? has_any_mark(rules, U",，、،") && has_any_mark(rules, U".。।۔")
             : rules.letter_case == TextRules::Case::keep || has_any_mark(rules, U".,?!。，、？！،؟।۔");
  if (!is_prose) return std::nullopt;
  if (rules.letter_case == TextRules::Case::keep) rules.letter_case = TextRules::Case::lower;
  rules.punctuation = has_any_mark(rules, U"'’") ? "'" : "";
  return rules;
}

}  // namespace asr

#include "asr/inference/scoring.h"

#include <memory>

#include "asr/importers/pinned_files.h"

namespace asr {
namespace {

bool has_any_mark(const TextRules& rules, std::u32string_view marks) {
  return decode_utf8(rules.punctuation).find_first_of(marks) != std::u32string::npos;
}

// The rules for a model's text without its case and punctuation. Empty if the model writes neither.
std::optional<TextRules> bare_rules_for(const ModelDescription& model) {
  const bool is_off = model.text_rules.style == TextRules::Style::off;
  TextRules rules = is_off ? TextRules::for_symbols(model.vocabulary.characters()) : model.text_rules;
  // Without normalisation, the symbols may be phones or a transliteration, whose case and marks tell sounds
  // apart. Only prose has commas and full stops.
  const bool writes_prose =
      is_off ? has_any_mark(rules, U",，、،") && has_any_mark(rules, U".。।۔")
             : rules.letter_case == TextRules::Case::keep || has_any_mark(rules, U".,?!。，、？！،؟।۔");
  if (!writes_prose) return std::nullopt;
  if (rules.letter_case == TextRules::Case::keep) rules.letter_case = TextRules::Case::lower;
  rules.punctuation = has_any_mark(rules, U"'’") ? "'" : "";
  return rules;
}

Scoring same_for_both(std::string name, const Scoring::Normalizer& normalizer) {
  return {std::move(name), normalizer, normalizer};
}

}  // namespace

Scoring training_text_scoring(const ModelDescription& model) {
  return {"standard", [rules = model.text_rules](std::string_view text) { return rules.normalize(text); },
          [](std::string_view text) { return std::string(text); }};
}

Scoring standard_scoring(const ModelDescription& model) {
  const std::optional<TextRules> bare = bare_rules_for(model);
  if (!bare) return training_text_scoring(model);
  return same_for_both("standard", [rules = *bare](std::string_view text) { return rules.normalize(text); });
}

Scoring verbatim_scoring() {
  return same_for_both("verbatim", [](std::string_view text) {
    return TextRules{.style = TextRules::Style::off}.normalize(to_nfc(text));
  });
}

Scoring basic_scoring() { return same_for_both("basic", normalize_basic); }

Scoring english_scoring(const DownloadObserver& downloads) {
  const auto spellings = std::make_shared<const SpellingTable>(fetch_spelling_table(downloads));
  return same_for_both("english",
                       [spellings](std::string_view text) { return normalize_english(text, *spellings); });
}

}  // namespace asr

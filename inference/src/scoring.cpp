#include "asr/inference/scoring.h"

#include <memory>
#include "asr/core/check.h"

#include "asr/importers/pinned_files.h"
#include "asr/inference/writing_style.h"

namespace asr {
namespace {

Scoring same_for_both(std::string name, const Scoring::Normalizer& normalizer) {
  return {std::move(name), normalizer, normalizer};
}

}  // namespace

Scoring training_text_scoring(const ModelDescription& model) {
  return {"standard", [rules = model.text_rules](std::string_view text) { return rules.normalize(text); },
          [](std::string_view text) { return std::string(text); }};
}

Scoring standard_scoring(const ModelDescription& model) {
  const std::optional<TextRules> bare = bare_rules_for(model.text_rules, model.vocabulary);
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

std::optional<Scoring> named_scoring(std::string_view name, const DownloadObserver& downloads) {
  if (name == "english") return english_scoring(downloads);
  if (name == "basic") return basic_scoring();
  if (name == "verbatim") return verbatim_scoring();
  require(name == "standard", for_setting("scoring"),
          "there is no scoring \"{}\"; give standard, english, basic or verbatim", name);
  return std::nullopt;
}

}  // namespace asr

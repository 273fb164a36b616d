#include "commands/lm_text.h"

#include "asr/decoder/ngram_model.h"
#include "asr/inference/writing_style.h"
#include "options/data_options.h"
#include "options/model_options.h"

namespace asr::app {
namespace {

// Counting "Word", "word" and "word," apart would leave most forms of a rare word unknown. So a model that
// writes prose gets a plain language model, against which the search folds its output.
TextOptions::Target target_for(const TextRules& rules, const Vocabulary& vocabulary) {
  const std::optional<TextRules> bare = bare_rules_for(rules, vocabulary);
  return {bare && !vocabulary.is_of_bytes() ? *bare : rules, vocabulary};
}

}  // namespace

void TextOptions::define(const Options& command) {
  Options options = command.in_group("Text normalisation");
  options.text("--model", "MODEL", model_,
               "Normalise the text to suit this acoustic model (default: lower case, no punctuation)");
  options.text("--alphabet", "FILE", alphabet_,
               "Normalise the text to suit this alphabet file, instead of --model");
  define_normalize(options, normalize_);
}

TextOptions::Target TextOptions::target() const {
  Target target = given_target();
  if (has_style()) target.rules.style = style_of(normalize_.value_or(Normalize::automatic));
  return target;
}

TextOptions::Target TextOptions::given_target() const {
  if (!model_.empty() && !alphabet_.empty()) throw UsageError("give --model or --alphabet, not both");
  if (!model_.empty()) {
    const ModelDescription description = open_model(model_).description;
    return target_for(description.text_rules, description.vocabulary);
  }
  if (alphabet_.empty()) return {};
  const Alphabet alphabet = Alphabet::read(alphabet_);
  return target_for(TextRules::for_symbols(alphabet.symbols()), alphabet);
}

std::string without_marks(std::string_view line) {
  std::string text(line);
  for (const std::string_view mark : {start_mark, end_mark}) {
    for (std::size_t at = 0; (at = text.find(mark, at)) != std::string::npos;)
      text.replace(at, mark.size(), " ");
  }
  return text;
}

}  // namespace asr::app

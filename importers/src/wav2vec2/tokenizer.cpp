// Reads the tokenizer's files to find the text of each class of a CTC head, and which class is the blank.

#include <algorithm>

#include "asr/core/check.h"
#include "wav2vec2/import.h"

namespace asr::wav2vec2 {
namespace {

using hub::Absence;
using hub::JsonValue;
using hub::Repository;

constexpr Range ids{0, 1e6};

// transformers stores a token either as a string or as an object whose "content" is that string.
std::string token_of(const JsonValue& value, const std::string& otherwise) {
  return (value.is_object() ? value["content"] : value).text(otherwise);
}

bool is_by_language(const JsonValue& vocabulary) {
  return std::ranges::any_of(vocabulary.items(), &JsonValue::is_object);
}

JsonValue pick_language(const Repository& repository, const JsonValue& vocabulary,
                        const JsonValue& settings) {
  const std::string language =
      repository.language().empty() ? settings["target_lang"].text("eng") : repository.language();
  require(vocabulary[language].is_object(),
          "{}: its vocab.json has no language {}; name one of its own, as in {}:{}", repository.name(),
          language, repository.name(), vocabulary.items().front().key());
  return vocabulary[language];
}

// Names the head's rows that vocab.json does not list. They belong to tokens that were added to the
// tokenizer.
void name_spare_rows(Repository& repository, const JsonValue& settings, std::vector<std::string>& tokens) {
  if (std::ranges::none_of(tokens, &std::string::empty)) return;
  for (std::size_t row = 0; row < tokens.size(); ++row) {
    if (tokens[row].empty())
      tokens[row] = token_of(settings["added_tokens_decoder"][std::to_string(row)], {});
  }
  for (const JsonValue& added : repository.json("added_tokens.json", Absence::presumed).items()) {
    const Index row = added.whole(ids);
    if (row >= 0 && row < std::ssize(tokens) && tokens[row].empty()) tokens[row] = added.key();
  }
  for (std::size_t row = 0; row < tokens.size(); ++row) {
    if (tokens[row].empty()) tokens[row] = fmt::format("<{}>", row);
  }
}

}  // namespace

Classes read_classes(Repository& repository, const JsonValue& config, Index rows) {
  const JsonValue all = repository.json("vocab.json");
  require(static_cast<bool>(all), ErrorKind::not_found,
          "{}: has a CTC head, but no vocab.json to name its classes; copy it there", repository.name());
  const JsonValue settings = repository.json("tokenizer_config.json", Absence::proved);
  if (settings["tokenizer_class"].text().find("Phoneme") != std::string::npos) {
    settings["tokenizer_class"].reject("outputs phonemes, and only text is supported",
                                       "fine-tune the model with a new alphabet",
                                       {ErrorKind::unsupported, "alphabet"});
  }
  const bool by_language = is_by_language(all);
  std::vector<std::string> tokens(rows);
  for (const JsonValue& entry : (by_language ? pick_language(repository, all, settings) : all).items()) {
    const Index row = entry.whole(ids);
    if (row >= rows && Tokens::is_tag(entry.key())) continue;
    if (row < 0 || row >= rows || !tokens[row].empty()) {
      entry.reject(fmt::format("needs a row of its own among the head's {}", rows),
                   "give the vocabulary that the model was trained with");
    }
    tokens[row] = entry.key();
  }
  name_spare_rows(repository, settings, tokens);

  const std::string pad = token_of(
      settings["pad_token"] ? settings["pad_token"]
                            : repository.json("special_tokens_map.json", Absence::presumed)["pad_token"],
      {});
  // config.json has a single pad_token_id, so it is ignored when each language has its own vocabulary.
  const Index trained = by_language && !pad.empty() ? -1 : config["pad_token_id"].whole(ids, 0);
  const Index blank = pad.empty() ? trained : std::ranges::find(tokens, pad) - tokens.begin();
  require(blank < rows,
          "{}: its vocab.json lacks the pad token, which is the CTC blank; correct pad_token in "
          "tokenizer_config.json",
          repository.name());
  const bool starts_as_fairseq =
      rows > 2 && tokens[0] == "<s>" && tokens[1] == "<pad>" && blank <= 1 && trained <= 1;
  if (!starts_as_fairseq && trained >= 0 && trained != blank) {
    config["pad_token_id"].reject(
        fmt::format("is {}, but the tokenizer's pad_token, {}, is {}", trained, pad, blank),
        "set both to the blank that the model was trained with");
  }

  const std::string delimiter = token_of(settings["word_delimiter_token"], "|");
  const bool lower = settings["do_lower_case"].flag(false);
  tokens.erase(tokens.begin() + blank);
  for (std::string& token : tokens) {
    if (token == delimiter) token = " ";
    if (lower) token = TextRules().in_case(token, TextRules::Case::lower);
  }
  return {std::move(tokens), blank, starts_as_fairseq};
}

}  // namespace asr::wav2vec2

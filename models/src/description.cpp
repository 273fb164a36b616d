#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/models/stored_model.h"

namespace asr {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 3> case_names{"lower", "upper", "keep"};
constexpr std::array<std::string_view, 3> style_names{"standard", "turkish", "off"};

TextRules parse_text_rules(const Json& stored) {
  const auto* letter_case = std::ranges::find(case_names, stored.at("case").get<std::string>());
  const auto* style = std::ranges::find(style_names, stored.value("style", std::string(style_names[0])));
  require(letter_case != case_names.end() && style != style_names.end(), "unknown text rules");
  return {static_cast<TextRules::Case>(letter_case - case_names.begin()),
          stored.at("punctuation").get<std::string>(),
          static_cast<TextRules::Style>(style - style_names.begin())};
}

std::string to_hexadecimal(std::string_view bytes) {
  std::string digits;
  for (const char byte : bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return digits;
}

std::string from_hexadecimal(const std::string& digits) {
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2)
    bytes += static_cast<char>(std::stoi(digits.substr(i, 2), nullptr, 16));
  return bytes;
}

Vocabulary parse_vocabulary(const Json& stored) {
  if (stored.value("bytes", false)) return Bytes();
  if (stored.contains("byte_level_tokens")) {
    return ByteLevelBpe(stored["byte_level_tokens"].get<std::vector<std::string>>(),
                        stored.at("merges").get<std::vector<ByteLevelBpe::Merge>>());
  }
  require(stored.at("blank") == stored.at("symbols").size(), "the blank is not the last class");
  if (stored.contains("sentencepiece"))
    return WordPieces(from_hexadecimal(stored["sentencepiece"]), "vocabulary");
  if (stored.value("tokens", false)) return Tokens(stored["symbols"].get<std::vector<std::string>>());
  std::u32string symbols;
  for (const Json& spelling : stored.at("symbols")) {
    const std::u32string symbol = decode_utf8(spelling.get<std::string>());
    require(symbol.size() == 1, "a symbol is not one character");
    symbols += symbol;
  }

  return Alphabet(symbols);
}

// The fine-tuning defaults of a file that has no "fine_tuning" key. Before that key existed, every model that
// reads the waveform was fine-tuned with these values. They are part of the file format, and must not change.
std::optional<FineTuningDefaults> implied_fine_tuning(const Architecture& architecture) {
  if (architecture.features.type != FeatureType::waveform) return std::nullopt;
  const auto is_convolution = [](const auto& layer) { return layer->type() == "conv1d"; };
  const auto& layers = architecture.layers;
  return FineTuningDefaults{
      .learning_rate = 1e-4,
      .batch_seconds = 20,
      .frozen_layers = std::ranges::find_if_not(layers, is_convolution) - layers.begin(),
      .steps = 200,
      .new_head_steps = 3000,
      .utterance_seconds = 20};
}

FineTuningDefaults parse_fine_tuning(const Json& stored, const Architecture& architecture) {
  const auto number = [&](const char* key, double least, double most) {
    const double value = stored.at(key).get<double>();
    require(value >= least && value <= most, "fine_tuning.{} is out of range", key);
    return value;
  };
  const auto layers = static_cast<double>(architecture.layers.size());
  return {
      .learning_rate = number("learning_rate", 0, 1e3),
      .batch_seconds = number("batch_seconds", 0, 1e6),
      .frozen_layers = static_cast<Index>(number("frozen_layers", 0, layers)),
      .steps = static_cast<Index>(number("steps", 0, 1e12)),
      .new_head_steps = static_cast<Index>(number("new_head_steps", 0, 1e12)),
      .utterance_seconds = number("utterance_seconds", 0, 1e6),
      .lora_learning_rate = stored.contains("lora_learning_rate") ? number("lora_learning_rate", 0, 1e3) : 0};
}

Json fine_tuning_json(const FineTuningDefaults& defaults) {
  Json json{{"learning_rate", defaults.learning_rate},   {"batch_seconds", defaults.batch_seconds},
            {"frozen_layers", defaults.frozen_layers},   {"steps", defaults.steps},
            {"new_head_steps", defaults.new_head_steps}, {"utterance_seconds", defaults.utterance_seconds}};
  if (defaults.lora_learning_rate > 0) json["lora_learning_rate"] = defaults.lora_learning_rate;
  return json;
}

}  // namespace

ModelDescription ModelDescription::stored_in(const TensorFile& file) {
  const std::string& architecture = file.metadata("architecture");
  const std::string& text_rules = file.metadata("text_normalization");
  const std::string& vocabulary = file.metadata("vocabulary");
  try {
    ModelDescription description{Architecture::parse(architecture, "architecture"),
                                 parse_text_rules(Json::parse(text_rules)),
                                 parse_vocabulary(Json::parse(vocabulary))};
    if (file.has_metadata("utterance_seconds"))
      description.utterance_seconds = Json::parse(file.metadata("utterance_seconds")).get<double>();
    description.fine_tuning =
        file.has_metadata("fine_tuning")
            ? parse_fine_tuning(Json::parse(file.metadata("fine_tuning")), description.architecture)
            : implied_fine_tuning(description.architecture);
    return description;
  } catch (const std::exception& error) {
    fail(ErrorKind::unsupported, "{}: this asr cannot use its metadata ({}); try a newer asr",
         file.path().string(), error.what());
  }
}

Metadata ModelDescription::to_metadata() const {
  Json rules{{"case", case_names.at(static_cast<std::size_t>(text_rules.letter_case))},
             {"punctuation", text_rules.punctuation}};
  if (text_rules.style != TextRules::Style::standard)
    rules["style"] = style_names.at(static_cast<std::size_t>(text_rules.style));
  Json units{{"blank", vocabulary.blank()}};
  if (vocabulary.is_of_bytes()) {
    units["bytes"] = true;
  } else if (const ByteLevelBpe* bpe = vocabulary.byte_level_bpe()) {
    units["byte_level_tokens"] = bpe->tokens();
    units["merges"] = bpe->merges();
  } else {
    units["symbols"] = vocabulary.spellings();
  }
  if (vocabulary.tokens() != nullptr) units["tokens"] = true;
  if (const WordPieces* pieces = vocabulary.pieces())
    units["sentencepiece"] = to_hexadecimal(pieces->model());
  Metadata metadata{{"architecture", architecture.to_toml()},
                    {"text_normalization", rules.dump()},
                    {"vocabulary", units.dump()}};
  if (utterance_seconds > 0) metadata["utterance_seconds"] = fmt::format("{:.1f}", utterance_seconds);
  // The key is left out when it would only repeat the implied values, so that older checkpoints still resume.
  if (fine_tuning && fine_tuning != implied_fine_tuning(architecture))
    metadata["fine_tuning"] = fine_tuning_json(*fine_tuning).dump();
  return metadata;
}

std::optional<double> StoredModel::number(std::string_view key) const {
  if (!file.has_metadata(key)) return std::nullopt;
  const std::string& text = file.metadata(key);
  double value = std::nan("");
  std::from_chars(text.data(), text.data() + text.size(), value);
  require(value >= 0 && value <= 1e15, "{}: its {} cannot be {}; give a valid model", file.path().string(),
          key, text);
  return value;
}

double ModelDescription::piece_seconds() const {
  if (utterance_seconds > 0) return utterance_seconds;
  return fine_tuning && fine_tuning->utterance_seconds > 0 ? fine_tuning->utterance_seconds : 8;
}

}  // namespace asr

#include "asr/models/model.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/decoder/greedy.h"

namespace asr {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 3> case_names{"lower", "upper", "keep"};
constexpr std::array<std::string_view, 3> style_names{"standard", "turkish", "off"};

std::filesystem::path model_file_of(const std::filesystem::path& path) {
  if (!is_folder(path)) return path;
  for (const char* name : {"best.safetensors", "last.safetensors"}) {
    if (std::filesystem::exists(path / name)) return path / name;
  }
  fail("{}: this folder has no best.safetensors; give a model file, or the --out folder of asr train",
       path.string());
}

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
  require(stored.at("blank") == stored.at("symbols").size(), "the blank is not the last class");
  if (stored.contains("sentencepiece"))
    return WordPieces(from_hexadecimal(stored["sentencepiece"]), "vocabulary");
  std::u32string symbols;
  for (const Json& spelling : stored.at("symbols")) {
    const std::u32string symbol = decode_utf8(spelling.get<std::string>());
    require(symbol.size() == 1, "a symbol is not one character");
    symbols += symbol;
  }

  return Alphabet(symbols);
}

ModelDescription description_of(const TensorFile& file) {
  const std::string& architecture = file.metadata("architecture");
  const std::string& text_rules = file.metadata("text_normalization");
  const std::string& vocabulary = file.metadata("vocabulary");
  try {
    return {Architecture::parse(architecture, "architecture"), parse_text_rules(Json::parse(text_rules)),
            parse_vocabulary(Json::parse(vocabulary))};
  } catch (const std::exception& error) {
    fail("{}: this asr cannot use its metadata ({}); try a newer asr", file.path().string(), error.what());
  }
}

}  // namespace

Metadata ModelDescription::to_metadata() const {
  Json rules{{"case", case_names.at(static_cast<std::size_t>(text_rules.letter_case))},
             {"punctuation", text_rules.punctuation}};
  if (text_rules.style != TextRules::Style::standard)
    rules["style"] = style_names.at(static_cast<std::size_t>(text_rules.style));
  Json units{{"symbols", vocabulary.spellings()}, {"blank", vocabulary.blank()}};
  if (const WordPieces* pieces = vocabulary.pieces())
    units["sentencepiece"] = to_hexadecimal(pieces->model());
  return {{"architecture", architecture.to_toml()},
          {"text_normalization", rules.dump()},
          {"vocabulary", units.dump()}};
}

StoredModel::StoredModel(const std::filesystem::path& path)
    : file(model_file_of(path), format), description(description_of(file)) {}

Model::Model(Context& ctx, ModelDescription description, std::uint64_t seed, Parameters::Source source)
    : description_(std::move(description)),
      front_end_(description_.architecture.features),
      parameters_(ctx, seed, std::move(source)),
      encoder_(parameters_, "layers", description_.architecture.layers, description_.architecture.input()) {
  const Index classes = description_.vocabulary.classes();
  if (const std::optional<TransducerSpec>& spec = description_.architecture.transducer) {
    transducer_.emplace(parameters_, *spec, encoder_width(), classes);
  } else {
    ctc_output_.emplace(parameters_, "output", encoder_width(), classes);
  }
}

Model::Model(Context& ctx, const StoredModel& stored)
    : Model(ctx, stored.description, 0, [file = stored.file](const std::string& name, const Shape& shape) {
        return file.tensor(name, shape);
      }) {}

Index Model::output_frames(Index samples) const {
  return description_.architecture.output_frames(front_end_.frames(samples));
}

double Model::output_frame_seconds() const {
  return front_end_.frame_seconds() * static_cast<double>(description_.architecture.time_stride());
}

Sequence Model::encode(Context& ctx, std::span<const std::vector<float>> features) const {
  return encoder_.forward(ctx, Sequence::from_host(ctx, features, front_end_.options().bands));
}

Sequence Model::ctc_logits(Context& ctx, const Sequence& encoded) const {
  if (!ctc_output_) fail("a transducer has no CTC logits");
  return (*ctc_output_)(ctx, encoded);
}

std::vector<std::vector<float>> Model::ctc_logits_on_host(Context& ctx, const Sequence& encoded) const {
  const Index classes = description_.vocabulary.classes();
  const std::vector<float> padded = ctc_logits(ctx, encoded).values.to_host(ctx);
  std::vector<std::vector<float>> rows(encoded.batch());
  for (Index row = 0; row < encoded.batch(); ++row) {
    const auto first = padded.begin() + (row * encoded.time() * classes);
    rows[row].assign(first, first + (encoded.lengths.host()[row] * classes));
  }
  return rows;
}

std::vector<Transcript> Model::decode_greedily(Context& ctx, const Sequence& encoded) const {
  const std::vector<std::string>& spellings = description_.vocabulary.spellings();
  std::vector<Transcript> transcripts;
  if (transducer_) {
    for (const auto& results :
         search_transducer(*transducer_->scorer(ctx, encoded), encoded.lengths.host(), {}))
      transcripts.push_back(spell(results[0].path, spellings, output_frame_seconds()));
  } else {
    for (const std::vector<float>& logits : ctc_logits_on_host(ctx, encoded))
      transcripts.push_back(ctc_greedy(logits, spellings, output_frame_seconds()));
  }
  return transcripts;
}

void Model::save(Context& ctx, const std::filesystem::path& path) const {
  std::vector<Parameter> own(parameters_.begin(), parameters_.end());
  std::erase_if(own, [](const Parameter& parameter) { return parameter.name.starts_with(training_prefix); });
  write_tensor_file(ctx, path, StoredModel::format, description_.to_metadata(), own);
}

}  // namespace asr

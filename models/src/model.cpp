#include "asr/models/model.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "asr/core/check.h"
#include "asr/decoder/greedy.h"

namespace asr {
namespace {

using Json = nlohmann::json;

constexpr std::array<std::string_view, 3> case_names{"lower", "upper", "keep"};

std::filesystem::path model_file_of(const std::filesystem::path& path) {
  if (!std::filesystem::is_directory(path)) return path;
  for (const char* name : {"best.safetensors", "last.safetensors"}) {
    if (std::filesystem::exists(path / name)) return path / name;
  }
  fail("{}: this folder has no best.safetensors; give a model file, or the --out folder of asr train",
       path.string());
}

TextRules parse_text_rules(const Json& stored) {
  const auto* letter_case = std::ranges::find(case_names, stored.at("case").get<std::string>());
  require(letter_case != case_names.end(), "unknown letter case");
  return {static_cast<TextRules::Case>(letter_case - case_names.begin()),
          stored.at("punctuation").get<std::string>()};
}

Alphabet parse_vocabulary(const Json& stored) {
  std::u32string symbols;
  for (const Json& spelling : stored.at("symbols")) {
    const std::u32string symbol = decode_utf8(spelling.get<std::string>());
    require(symbol.size() == 1, "a symbol is not one character");
    symbols += symbol;
  }
  require(stored.at("blank") == symbols.size(), "the blank is not the last class");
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
  const Json rules{{"case", case_names.at(static_cast<std::size_t>(text_rules.letter_case))},
                   {"punctuation", text_rules.punctuation}};
  const Json vocabulary{{"symbols", alphabet.spellings()}, {"blank", alphabet.blank()}};
  return {{"architecture", architecture.to_toml()},
          {"text_normalization", rules.dump()},
          {"vocabulary", vocabulary.dump()}};
}

StoredModel::StoredModel(const std::filesystem::path& path)
    : file(model_file_of(path), format), description(description_of(file)) {}

Model::Model(Context& ctx, ModelDescription description, std::uint64_t seed, Parameters::Source source)
    : description_(std::move(description)),
      front_end_(description_.architecture.features),
      parameters_(ctx, seed, std::move(source)),
      network_(parameters_, description_.architecture, description_.alphabet.classes()) {}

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

Sequence Model::logits(Context& ctx, std::span<const std::vector<float>> features) const {
  return network_.forward(ctx, Sequence::from_host(ctx, features, front_end_.options().bands));
}

std::vector<Transcript> Model::decode(Context& ctx, const Sequence& logits) const {
  const std::vector<float> scores = logits.values.to_host(ctx);
  const std::vector<std::string> symbols = description_.alphabet.spellings();
  std::vector<Transcript> transcripts;
  for (Index row = 0; row < logits.batch(); ++row) {
    const auto own = std::span(scores).subspan(row * logits.time() * logits.width(),
                                               logits.lengths.host()[row] * logits.width());
    transcripts.push_back(ctc_greedy(own, symbols, output_frame_seconds()));
  }
  return transcripts;
}

void Model::save(Context& ctx, const std::filesystem::path& path) const {
  write_tensor_file(ctx, path, StoredModel::format, description_.to_metadata(),
                    std::vector(parameters_.begin(), parameters_.end()));
}

}  // namespace asr

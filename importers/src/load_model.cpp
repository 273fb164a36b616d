// The tables of importers. A new file format is a row of `importers`, and a new architecture that
// transformers saves is a row of `transformers_models`. Each row's code is in a folder of its own.

#include "asr/importers/load_model.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "asr/core/check.h"
#include "asr/models/lora.h"
#include "deepspeech/import.h"
#include "nemo/import.h"
#include "parakeet/import.h"
#include "source.h"
#include "wav2vec2/import.h"
#include "whisper/import.h"

namespace asr {
namespace {

struct TransformersModel {
  std::string_view model_type;  // The value of "model_type" in config.json.
  std::string_view name;        // How an error lists this row among the supported architectures.
  StoredModel (*import_model)(hub::Repository&, const hub::JsonValue& config, const ImportOptions&);
};

constexpr std::array transformers_models{
    TransformersModel{"wav2vec2", "wav2vec2 (including XLS-R and MMS)", wav2vec2::import_model},
    TransformersModel{"hubert", "hubert", wav2vec2::import_model},
    TransformersModel{"parakeet_ctc", "parakeet_ctc", parakeet::import_model},
    TransformersModel{"parakeet_rnnt", "parakeet_rnnt", parakeet::import_model},
    TransformersModel{"parakeet_tdt", "parakeet_tdt", parakeet::import_model},
    TransformersModel{"whisper", "whisper", whisper::import_model},
};

template <class Table>
std::string names_in(const Table& table) {
  std::vector<std::string_view> names(table.size());
  std::ranges::transform(table, names.begin(), &Table::value_type::name);
  return fmt::format("{}", fmt::join(names, ", "));
}

bool is_transformers_model(Source& source) { return source.repository() != nullptr; }

StoredModel import_transformers_model(Source& source, const ImportOptions& options) {
  hub::Repository& repository = *source.repository();
  const hub::JsonValue config = repository.json("config.json");
  require(static_cast<bool>(config), ErrorKind::not_found,
          "{}: has no config.json or .nemo file; give a model that transformers or NeMo has saved",
          repository.name());
  const std::string type = config["model_type"].text("wav2vec2");
  for (const TransformersModel& row : transformers_models) {
    if (row.model_type == type) return row.import_model(repository, config, options);
  }
  config["model_type"].reject(
      fmt::format("is {}, and the supported types are {}", type, names_in(transformers_models)),
      "try facebook/wav2vec2-base-960h", ErrorKind::unsupported);
}

bool is_asr_model(Source& source) {
  return SafetensorsFile::recognizes(source.path(), source.contents().bytes());
}

// NOLINTNEXTLINE(misc-no-recursion): a LoRA file's base cannot be a LoRA file
StoredModel read_asr_model(Source& source, const ImportOptions& options) {
  const TensorFile file(source.path(), source.contents(),
                        std::array{StoredModel::format, checkpoint_format, lora_format});
  if (file.metadata("format") != lora_format.name) return {file, ModelDescription::stored_in(file)};
  require(!options.is_lora_base, "{}: holds adapters, where their base model is wanted; put that model back",
          source.path().string());
  const std::filesystem::path base = file.metadata(lora_keys::base_path);
  std::error_code absent;
  require(base.is_absolute() && std::filesystem::exists(base, absent), ErrorKind::not_found,
          "{}: holds only adapters, and their base model {} is missing; put it back, or use the merged model "
          "that "
          "the run writes at its end",
          source.path().string(), base.string());
  return merge_lora(load_model(base.string() + file.metadata(lora_keys::base_suffix),
                               {.new_vocabulary = true, .is_lora_base = true}),
                    file);
}

struct Importer {
  std::string_view name;  // How an error lists this row among the supported formats.
  // True also for a damaged file of this format, so that `import_model` can say what is wrong with it.
  bool (*recognizes)(Source&);
  StoredModel (*import_model)(Source&, const ImportOptions&);
};

// The first row that recognises the source loads it. A source need not be a file, so rows that go by its name
// come before rows that read `Source::contents`.
constexpr std::array importers{
    Importer{".nemo file", nemo::is_model, nemo::import_model},
    Importer{"transformers folder", is_transformers_model, import_transformers_model},
    Importer{"DeepSpeech checkpoint", deepspeech::is_checkpoint, deepspeech::import_checkpoint},
    Importer{"DeepSpeech export", deepspeech::is_export, deepspeech::import_export},
    Importer{"asr safetensors file", is_asr_model, read_asr_model},
};

}  // namespace

StoredModel load_model(const std::filesystem::path& path, const ImportOptions& options) {
  Source source(path, options);
  for (const Importer& importer : importers) {
    if (!importer.recognizes(source)) continue;
    StoredModel model = importer.import_model(source, options);
    model.origin = source.hub_origin();
    return model;
  }
  fail(ErrorKind::unsupported, "{}: is not a model in a known format; give one of these: {}",
       source.path().string(), names_in(importers));
}

}  // namespace asr

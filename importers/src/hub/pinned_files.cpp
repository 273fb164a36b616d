#include "asr/importers/pinned_files.h"

#include "asr/core/check.h"
#include "hub/hub.h"
#include "hub/json.h"

namespace asr {

bool DefaultModel::is_cached() const {
  return hub::HubModel(std::string(name), {}).holds("model.safetensors");
}

const DefaultModel* find_default_model(std::string_view name) {
  for (const DefaultModel* each : {&default_model, &default_whisper, &default_translator}) {
    if (each->name == name) return each;
  }
  return nullptr;
}

SpellingTable fetch_spelling_table(const DownloadObserver& observer) {
  const std::string file = "normalizer.json";
  hub::HubModel source(std::string(spelling_table_source), observer);
  try {
    const std::optional<std::filesystem::path> path = source.fetch(file, hub::Absence::proved);
    SpellingTable table;
    for (const hub::JsonValue& entry : (path ? hub::JsonValue::read(*path) : hub::JsonValue()).items())
      table.emplace(entry.key(), entry.text());
    require(!table.empty(), ErrorKind::not_found, "{}: has no spellings in {}; check HF_ENDPOINT",
            spelling_table_source, file);
    return table;
  } catch (const Error& error) {
    throw error.at("English scoring needs Whisper's spelling table, " + file);
  }
}

}  // namespace asr

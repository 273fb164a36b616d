#include "asr/importers/pinned_files.h"

#include "asr/core/check.h"
#include "hub/hub.h"
#include "hub/json.h"

namespace asr {

bool default_model::is_cached() { return hub::HubModel(std::string(name), {}).holds("model.safetensors"); }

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

#include "asr/importers/int8_weights.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "asr/core/check.h"
#include "asr/core/output_file.h"
#include "asr/models/model.h"
#include "hub/assets.h"
#include "source.h"
#include "wav2vec2/import.h"

namespace asr {
namespace {

std::filesystem::path saved_int8_path(const HubOrigin& origin) {
  std::string name = origin.name;
  std::ranges::replace(name, '/', '-');
  const std::string key = checksum_of(origin.snapshot.string() + ":" + origin.language);
  return hub::assets_folder() / "int8" /
         fmt::format("{}-{}.safetensors", name.substr(0, name.find('@')), key);
}

// A revision's files never change. These facts tell if someone has edited one all the same, or if another
// version of asr has imported them.
std::set<std::string> snapshot_facts(const HubOrigin& origin) {
  std::set<std::string> facts{ASR_VERSION};
  std::error_code unreadable;
  for (const auto& file : std::filesystem::directory_iterator(origin.snapshot, unreadable)) {
    if (!file.is_regular_file(unreadable)) continue;
    facts.insert(fmt::format("{} {} {}", checksum_of(file.path().filename().string()),
                             file.file_size(unreadable),
                             file.last_write_time(unreadable).time_since_epoch().count()));
  }
  return facts;
}

// Returns a note for the user.
std::string save_int8(Context& host, const StoredModel& model, const HubOrigin& origin) {
  const std::filesystem::path path = saved_int8_path(origin);
  try {
    make_folder(path.parent_path());
    const Metadata source{{"source", model.file.path().lexically_relative(origin.snapshot)},
                          {"source_facts", nlohmann::json(snapshot_facts(origin)).dump()}};
    Model(host, model).save(host, path, source, DType::int8);
    return fmt::format("saved the model in int8 as {}", path.string());
  } catch (const std::exception& error) {
    return fmt::format("the model will be quantised again next time: {}", error.what());
  }
}

}  // namespace

StoredModel with_int8_weights(StoredModel model, int threads, const DownloadObserver& observer) {
  Context host(Device::cpu(), {.pool = PoolPolicy::unpooled, .threads = threads});
  for (Parameter& matrix : Model(host, model).matrices_as(DType::int8, threads))
    model.file.replace(matrix.name, std::move(matrix.value));
  if (!model.origin || !model.file.has_int8()) return model;
  const std::string note = save_int8(host, model, *model.origin);
  if (observer.note) {
    observer.note(note);
  } else {
    model.notes.push_back(note);
  }
  return model;
}

std::optional<StoredModel> load_saved_int8(const std::filesystem::path& path, const ImportOptions& options) {
  Source source(path, options);
  const std::optional<HubOrigin> origin = source.hub_origin();
  if (!origin) return std::nullopt;
  std::optional<StoredModel> model;
  try {
    const TensorFile saved(saved_int8_path(*origin), StoredModel::format);
    // Files may have been added since, such as another language's adapter.
    const std::set<std::string> facts = nlohmann::json::parse(saved.metadata("source_facts"));
    if (!std::ranges::includes(snapshot_facts(*origin), facts)) return std::nullopt;
    const std::string& file = saved.metadata("source");
    // It reports the original's path and no checksum, so that a resumed `decode --out` sees the same model.
    model.emplace(TensorFile(file == "." ? origin->snapshot : origin->snapshot / file, {}, saved.tensors()),
                  ModelDescription::stored_in(saved));
  } catch (const std::exception&) {
    return std::nullopt;
  }
  model->origin = origin;
  if (model->description.architecture.features.type == FeatureType::waveform)
    model->find_language_model = wav2vec2::find_language_model(*source.repository());
  return model;
}

}  // namespace asr

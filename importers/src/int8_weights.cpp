#include "asr/importers/int8_weights.h"

#include <algorithm>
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

// A revision's files never change. This tells if someone has edited them all the same, or if another version
// of asr has imported them.
std::string snapshot_fingerprint(const HubOrigin& origin) {
  std::set<std::string> facts{ASR_VERSION};
  std::error_code unreadable;
  for (const auto& file : std::filesystem::directory_iterator(origin.snapshot, unreadable)) {
    if (!file.is_regular_file(unreadable)) continue;
    facts.insert(fmt::format("{} {} {}\n", file.path().filename().string(), file.file_size(unreadable),
                             file.last_write_time(unreadable).time_since_epoch().count()));
  }
  return checksum_of(std::vector<std::string_view>(facts.begin(), facts.end()));
}

// Returns a note for the user.
std::string save_int8(Context& host, const StoredModel& model, const HubOrigin& origin) {
  const std::filesystem::path path = saved_int8_path(origin);
  try {
    make_folder(path.parent_path());
    Model(host, model)
        .save(host, path,
              {{"source", model.file.path()}, {"source_fingerprint", snapshot_fingerprint(origin)}},
              DType::int8);
    return fmt::format("saved the model in int8 as {}", path.string());
  } catch (const Error& error) {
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
  if (observer.note) observer.note(note);
  return model;
}

std::optional<StoredModel> load_saved_int8(const std::filesystem::path& path, const ImportOptions& options) {
  Source source(path, options);
  const std::optional<HubOrigin> origin = source.hub_origin();
  if (!origin) return std::nullopt;
  std::optional<StoredModel> model;
  try {
    const TensorFile saved(saved_int8_path(*origin), StoredModel::format);
    if (saved.metadata("source_fingerprint") != snapshot_fingerprint(*origin)) return std::nullopt;
    // It takes the original's path and has no checksum, just as it did on the first run.
    model.emplace(TensorFile(saved.metadata("source"), {}, saved.tensors()),
                  ModelDescription::stored_in(saved));
  } catch (const Error&) {
    return std::nullopt;
  }
  model->origin = origin;
  if (model->description.architecture.features.type == FeatureType::waveform)
    model->find_language_model = wav2vec2::find_language_model(*source.repository());
  return model;
}

}  // namespace asr

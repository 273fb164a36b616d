#pragma once

// A model from the hub is quantised only once. The result is saved beside the hub's cache as a whole model
// file, so that later runs need not read the original weights at all.

#include "asr/importers/load_model.h"

namespace asr {

/// The model with its large matrices in int8. If it is from the hub, that is also saved.
StoredModel with_int8_weights(StoredModel model, int threads, const DownloadObserver& observer);

/// What `with_int8_weights` has saved for the model that `load_model` would load. Empty if it has saved
/// nothing, or if that is damaged or stale.
std::optional<StoredModel> load_saved_int8(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace asr

#pragma once

#include "asr/core/context.h"
#include "asr/importers/load_model.h"

namespace asr {

/// The model with its matrices in the number format that the context asks for, or that suits it best. If that
/// is not obvious, its notes say what was chosen.
StoredModel in_chosen_precision(const Context& ctx, StoredModel model, const DownloadObserver& observer);

/// Like `load_model`, but takes a hub model's saved int8 form if `in_chosen_precision` would choose int8.
StoredModel load_for_context(const Context& ctx, const std::filesystem::path& path,
                             const ImportOptions& options);

}  // namespace asr

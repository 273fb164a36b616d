#pragma once

#include <filesystem>

#include "asr/models/stored_model.h"

namespace asr {

/// Writes a Parakeet, Whisper or wav2vec2 model as a folder that the transformers library loads. The folder
/// must be new or empty, and appears only when it is whole. Throws if transformers has no such architecture.
void export_to_transformers(const StoredModel& model, const std::filesystem::path& folder);

}  // namespace asr

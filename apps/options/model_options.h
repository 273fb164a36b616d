#pragma once

#include "asr/models/stored_model.h"
#include "options/command_line.h"

namespace asr::app {

inline const std::string model_help =
    "A model file, a run directory, a wav2vec2 folder or hub name, or a DeepSpeech checkpoint or export";

void define_checkpoint_alphabet(Options& options, std::string& alphabet);

/// Says what an import has assumed.
StoredModel open_model(const std::string& path, const std::string& alphabet = {});

/// As a model file of ours. `beam` is for `asr deepspeech --model`; without it, the model keeps any that it
/// has.
void write_model(const StoredModel& stored, const std::filesystem::path& path, std::optional<Index> beam);

}  // namespace asr::app

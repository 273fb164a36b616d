#pragma once

#include "asr/models/stored_model.h"
#include "options/command_line.h"

namespace asr::app {

inline const std::string model_help =
    "A model file, a run directory, a Hugging Face name or folder, a .nemo file, or a DeepSpeech model";

void define_checkpoint_alphabet(Options& options, std::string& alphabet);

/// Loads a model with a download progress bar, and prints the importer's notes, such as an assumed alphabet.
StoredModel open_model(const std::string& path, const std::string& alphabet = {});

/// Writes the model as an asr model file. `beam` is stored as the default beam width of
/// `asr deepspeech --model`. If it is empty, any beam width that the model already stores is kept.
void write_model(const StoredModel& stored, const std::filesystem::path& path, std::optional<Index> beam,
                 DType matrices = DType::f32);

}  // namespace asr::app

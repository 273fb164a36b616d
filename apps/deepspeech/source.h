#pragma once

// The model that DeepSpeech.py's flags mean.

#include "asr/importers/deepspeech.h"
#include "asr/models/stored_model.h"
#include "deepspeech/flags.h"

namespace asr::app {

/// `own` is load_checkpoint_dir or save_checkpoint_dir.
std::filesystem::path checkpoint_folder(const Flags& flags, std::string_view own);
/// By load_train or load_evaluate. Nothing if training is to start from new weights.
std::optional<std::filesystem::path> find_start(const Flags& flags);
std::filesystem::path find_to_evaluate(const Flags& flags, const std::filesystem::path& folder);

/// Empty if none was named, and the default is not there.
std::string alphabet_file(const Flags& flags);
/// As DeepSpeech read it, less its idle lines.
Alphabet read_alphabet(const std::string& file);

/// The flags that were given, over `settings`.
deepspeech::Settings with_flags(deepspeech::Settings settings, const Flags& flags);

/// With the flags' ceiling and front end. Throws if they describe another network or, unless the output layer
/// is to be dropped, another alphabet.
StoredModel open_checkpoint(const std::filesystem::path& path, const Flags& flags, bool drops_output);

}  // namespace asr::app

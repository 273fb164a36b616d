#pragma once

// Finds and opens the checkpoint and the alphabet that DeepSpeech.py's flags refer to.

#include "asr/importers/deepspeech.h"
#include "asr/models/stored_model.h"
#include "deepspeech/flags.h"

namespace asr::app {

/// The folder that the flag `own` gives (load_checkpoint_dir or save_checkpoint_dir). If that flag is not
/// set, it is --checkpoint_dir, or else DeepSpeech's default folder.
std::filesystem::path checkpoint_folder(const Flags& flags, std::string_view own);
/// The checkpoint that --load_train selects. Empty if training is to start from random weights.
std::optional<std::filesystem::path> find_start(const Flags& flags);
/// The checkpoint in `folder` that --load_evaluate selects. Throws if there is none.
std::filesystem::path find_to_evaluate(const Flags& flags, const std::filesystem::path& folder);

/// The path of the alphabet file. Empty in bytes mode, or if no file was given and the default does not
/// exist.
std::string alphabet_file(const Flags& flags);
/// Reads an alphabet file as DeepSpeech did, and leaves out the labels that DeepSpeech never trained.
Alphabet read_alphabet(const std::string& file);

/// Returns `settings` with the values of any flags that were given. Dropout rates always come from the flags.
deepspeech::Settings with_flags(deepspeech::Settings settings, const Flags& flags);

/// Loads a checkpoint, and applies the flags' ReLU clip, dropout and feature settings to it. Throws if the
/// flags describe another network or, unless `drops_output` is set, another alphabet.
StoredModel open_checkpoint(const std::filesystem::path& path, const Flags& flags, bool drops_output);

}  // namespace asr::app

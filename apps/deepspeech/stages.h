#pragma once

// What one command of DeepSpeech's can ask for. Those that return a number return an exit status.

#include <filesystem>

#include "deepspeech/native.h"

namespace asr::app {

/// Writes a run's settings to its new folder, and returns the `asr train` command for them.
Words plan_training(const Flags& flags, const std::filesystem::path& run);

/// The search that the flags of DeepSpeech.py ask for.
NativeDecoding decoding_of(const Flags& flags);
int test(const Flags& flags, const StoredModel& model);
int infer_one(const Flags& flags, const StoredModel& model);

/// Throws if the export could not be written, before hours are spent.
void prepare_export(const Flags& flags);
void export_model(const Flags& flags, const StoredModel& model);

/// With the client's flags.
int transcribe_as_client(const Flags& flags);

}  // namespace asr::app

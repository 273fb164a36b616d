#pragma once

#include "asr/models/stored_model.h"
#include "deepspeech/flags.h"
#include "options/compute.h"
#include "options/search.h"

namespace asr::app {

/// Options of our own subcommands.
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

/// Those of these options of ours that were given among the flags.
Words passed_on(const Flags& flags, std::initializer_list<std::string_view> names);
/// The device, the precision and the pool, by the flags of DeepSpeech.py.
Words compute_words(const Flags& flags);

/// By limit_SET and reverse_SET, as `limit_rows` takes it.
Index limit_of(const Flags& flags, const std::string& set);

/// Shows the command that does the same.
void print_native(const Words& command);

/// Reads the very words that are shown, so the two cannot differ.
struct NativeDecoding {
  explicit NativeDecoding(Words given);

  /// Opens a model that was imported with DeepSpeech's own flags, and prints its notes.
  Recognizer open(const StoredModel& model) const;

  Words words;
  SearchArguments search;
  ComputeOptions compute;
};

}  // namespace asr::app

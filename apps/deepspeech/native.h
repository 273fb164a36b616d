#pragma once

// Translates DeepSpeech's flags into the equivalent "native" command, such as `asr train` or `asr decode`.

#include "asr/models/stored_model.h"
#include "deepspeech/flags.h"
#include "options/compute.h"
#include "options/search.h"

namespace asr::app {

/// The arguments of a native asr command.
using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second);

/// "--NAME" and its value, for each of asr's own options in `names` that the user gave.
Words passed_on(const Flags& flags, std::initializer_list<std::string_view> names);
/// The native options for the device, precision and memory pool that DeepSpeech.py's flags imply.
Words compute_words(const Flags& flags);

/// The row limit of the train, dev or test set, for `limit_rows`: --limit_SET, negated if --reverse_SET is
/// on.
Index limit_of(const Flags& flags, const std::string& set);

/// Prints the native asr command that is equivalent to the DeepSpeech command being run.
void print_native(const Words& command);

/// Decoding options, parsed from the same native arguments that are printed, so that the two cannot differ.
struct NativeDecoding {
  explicit NativeDecoding(Words given);

  /// Opens a model that was imported with DeepSpeech's own flags, and prints its notes.
  Recognizer open(const StoredModel& model) const;

  Words words;
  SearchArguments search;
  ComputeOptions compute;
};

}  // namespace asr::app

#pragma once

// The model that `decode`, `eval` and `align` use without --model. It is a large download, so a command first
// rules out whatever would make it fail anyway.

#include "asr/core/error.h"
#include "asr/data/manifest.h"
#include "asr/decoder/transcript.h"
#include "options/command_line.h"

namespace asr::app {

/// Defines --model, and sets `model` to the default model's name.
void define_model_with_default(Options& options, std::string& model);

bool is_default_model(const std::string& model);
/// The model for a command that names none: the usual one, unless only Whisper can do what is asked.
std::string choose_default_model(const std::string& language, bool translates, bool has_prompt);
/// True for any of those models until its weights are in the cache.
bool needs_first_download(const std::string& model);

/// Throws the first input's error if none of them can be opened as audio. A pipe is taken on trust.
void require_some_audio(const Manifest& inputs);

/// Notices recordings in a language that the default model lacks, for which it writes words that it is unsure
/// of.
class ForeignSpeechWatch {
 public:
  void add(const Utterance& input, const Transcript& transcript);
  /// Tells the user of any, and what to do.
  void report() const;

 private:
  std::string first_;
  int count_ = 0;
};

/// Says what is about to be downloaded: the model, its size, its licence and its languages.
void announce_default_model(const std::string& model);
/// If the error is a failure to reach the hub or the model, throws it again with the way to work offline.
void rethrow_with_offline_hint(const Error& error, const std::string& model);

}  // namespace asr::app

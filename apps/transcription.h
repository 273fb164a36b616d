#pragma once

// Runs a recogniser over files, for the subcommands that do.

#include "asr/data/manifest.h"
#include "asr/inference/transcriber.h"

namespace asr::app {

using ResultSink = FunctionRef<void(const Utterance& input, const Transcriber::Result& result)>;

/// Transcribes in order, holding only some minutes of audio at a time; the path "-" is standard input.
/// Reports each skipped row, unreadable file and failure of `sink`, goes on, and returns how many there were.
Index transcribe_files(const Transcriber& transcriber, int threads, const Manifest& inputs, ResultSink sink,
                       Transcriber::Keep keep = Transcriber::Keep::words);

/// Times the words of its transcript. Every Error names the recording.
Transcriber::Result align_row(const Transcriber& transcriber, const Utterance& input,
                              Transcriber::Source audio, Mismatch mismatch = Mismatch::allowed);

/// Reports and counts the inputs that cannot be done, starting with the manifest's skipped rows.
class Faults {
 public:
  explicit Faults(const Manifest& inputs);

  /// False if `work` throws an Error.
  bool attempt(const Utterance& input, FunctionRef<void()> work);
  Index count() const { return count_; }

 private:
  const Manifest& inputs_;
  Index count_;
};

/// The file to open for an input.
std::string audio_file(const Utterance& input);

}  // namespace asr::app

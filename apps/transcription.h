#pragma once

// Runs a recogniser over files, for the subcommands that do.

#include <span>

#include "asr/core/function_ref.h"
#include "asr/data/manifest.h"
#include "asr/decoder/error_rate.h"
#include "asr/models/recognizer.h"
#include "command_line.h"

namespace asr::app {

/// The options of every subcommand that searches.
class SearchArguments {
 public:
  void define(Options& options) {
    options.count("--beam", beam_, 1, 1000, "Hypotheses that the search keeps (default: 1, greedy)");
  }
  SearchOptions options() const { return {static_cast<int>(beam_.value_or(1))}; }

 private:
  std::optional<Index> beam_;
};

using TranscriptSink =
    FunctionRef<void(const Utterance& input, double duration, const Transcript& transcript)>;

/// Transcribes in order, holding only some minutes of audio at a time; the path "-" is standard input.
/// Reports each skipped row and unreadable file, goes on, and returns how many there were.
Index transcribe_files(const Recognizer& recognizer, int threads, const Manifest& inputs,
                       TranscriptSink sink);

struct Evaluation {
  ErrorRates errors;
  Index skipped = 0;

  /// "WER 12.3% (...), CER 4.5%, ...".
  std::string summary() const;
};

/// Scores every row that can be read, whatever its length or characters.
Evaluation evaluate(const Recognizer& recognizer, int threads, const std::string& manifest);

}  // namespace asr::app

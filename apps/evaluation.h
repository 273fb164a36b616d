#pragma once

#include "asr/decoder/error_rate.h"
#include "transcription.h"

namespace asr::app {

struct Evaluation {
  struct Row {
    Utterance input;  ///< With its text normalised.
    std::string hypothesis;
    Edits words;
    double loss =
        std::numeric_limits<double>::quiet_NaN();  ///< CTC's, if asked for and the text can be spelt.
    std::vector<Word> timed;                       ///< The hypothesis's words, if it has an error.
  };

  struct Confusion {
    WordPair words;
    Index count;
  };

  std::vector<Row> rows;
  ErrorRates errors;
  Index skipped = 0;

  /// "WER 12.3% (...), CER 4.5%, ...".
  std::string summary() const;
  /// By word errors, and among equals by their rate.
  std::vector<Row> worst(Index count) const;
  std::vector<Confusion> commonest_confusions(Index count) const;
};

/// Scores every row that can be read, whatever its length or characters.
Evaluation evaluate(const Transcriber& transcriber, int threads, const Manifest& inputs,
                    bool with_losses = false);

}  // namespace asr::app

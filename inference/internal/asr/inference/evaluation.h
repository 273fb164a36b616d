#pragma once

#include "asr/decoder/error_rate.h"
#include "asr/inference/manifest_audio.h"
#include "asr/inference/scoring.h"

namespace asr {

/// Word and character error rates on a test set, with each utterance's result.
struct Evaluation {
  struct Row {
    Utterance input;         ///< Its `text` is the normalised reference.
    std::string hypothesis;  ///< Normalised for scoring, like the reference.
    Edits words;
    std::vector<Word> timed;  ///< The hypothesis's words with timestamps; kept only if it has a word error.
  };

  struct Confusion {
    WordPair
        words;  ///< The reference word and the hypothesis word. One is empty for a deletion or an insertion.
    Index count;
  };

  std::string scoring;  ///< The name of the scoring that was used.
  std::vector<Row> rows;
  ErrorRates errors;
  Index skipped = 0;  ///< The number of rows that could not be parsed, read or decoded.

  /// One line for people: "WER 12.3% (...), CER 4.5%, ...".
  std::string summary() const;
  /// The rows with the most word errors; ties go to the higher WER.
  std::vector<Row> worst(Index count) const;
  std::vector<Confusion> commonest_confusions(Index count) const;
};

/// Receives a scored row and its CTC logits, [frames, classes].
using RowLogitsHandler = std::function<void(const Evaluation::Row& row, const std::vector<float>& logits)>;

struct EvaluationOptions {
  std::optional<Scoring> scoring;                   ///< Empty for the model's standard scoring.
  RowLogitsHandler on_logits;                       ///< May be empty.
  std::function<void(double seconds)> on_progress;  ///< As in `TranscribeOptions`.
  std::stop_token stop;
};

/// A scoring with which another model's transcripts can be compared with this one's: the standard scoring,
/// but it normalises hypotheses as it does references.
Scoring scoring_like(const Recognizer& recognizer);

/// Transcribes and scores every row that can be read, whatever its length or characters.
Evaluation evaluate(const Recognizer& recognizer, const Manifest& inputs, RowErrorHandler on_error,
                    const EvaluationOptions& options = {});

}  // namespace asr

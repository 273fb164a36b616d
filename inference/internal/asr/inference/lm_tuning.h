#pragma once

#include "asr/decoder/error_rate.h"
#include "asr/decoder/language_model.h"
#include "asr/inference/manifest_audio.h"
#include "asr/inference/scoring.h"

namespace asr {

struct LmTuningResult {
  LmWeights weights;
  double word_error_rate = 0;         ///< With the language model and these weights.
  double greedy_word_error_rate = 0;  ///< With no language model.
  bool closed_vocabulary = false;     ///< Whether the search was limited to the language model's words.
  std::string scoring;                ///< The name of the scoring that was used.
};

/// Finds the language model weight and word bonus (alpha and beta) with the lowest WER on a dev set. The
/// encoder runs once, and only the search is repeated. `on_improvement` is called for each new best. Throws
/// if over a quarter of the rows cannot be used. The recogniser must have a language model. `chosen` is empty
/// for the standard scoring.
LmTuningResult tune_language_model(
    const Recognizer& recognizer, const Manifest& dev, const std::optional<Scoring>& chosen,
    RowErrorHandler on_error,
    FunctionRef<void(const LmWeights& weights, double word_error_rate)> on_improvement);

}  // namespace asr

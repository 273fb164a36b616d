#pragma once

// Stores tuned shallow fusion weights for an ARPA, KenLM or DeepSpeech model, in a small JSON file beside it.

#include <cmath>

#include "asr/decoder/language_model.h"

namespace asr {

inline bool is_valid(const LmWeights& weights) {
  return weights.weight >= 0 && weights.weight <= 100 && std::abs(weights.word_bonus) <= 100;
}

struct Tuned {
  LmWeights weights;
  bool closed;
};

std::filesystem::path tuned_weights_file(const std::filesystem::path& model);
/// Returns the checksum of a language model's first MiB, which holds its counts and unigrams. It is empty for
/// a pipe.
std::string fingerprint_of(const std::filesystem::path& model);

/// Returns nullopt if the model has no weights file, or has changed since that file was written.
std::optional<Tuned> read_tuned_weights(const std::filesystem::path& model);
void write_tuned_weights(const std::filesystem::path& model, const Tuned& tuned);

}  // namespace asr

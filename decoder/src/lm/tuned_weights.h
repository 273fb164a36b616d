#pragma once

// Weights for a language model in somebody else's format, in a small file beside it.

#include <cmath>

#include "asr/decoder/language_model.h"

namespace asr {

inline bool is_sound(const LmWeights& weights) {
  return weights.weight >= 0 && weights.weight <= 100 && std::abs(weights.word_bonus) <= 100;
}

struct Tuned {
  LmWeights weights;
  bool closed;
};

std::filesystem::path tuned_weights_file(const std::filesystem::path& model);
/// The checksum of a model's first MiB, which has its counts and unigrams. Empty for a pipe.
std::string fingerprint_of(const std::filesystem::path& model);

/// Nothing if there is no such file, or the model has changed since it was written.
std::optional<Tuned> read_tuned_weights(const std::filesystem::path& model);
void write_tuned_weights(const std::filesystem::path& model, const Tuned& tuned);

}  // namespace asr

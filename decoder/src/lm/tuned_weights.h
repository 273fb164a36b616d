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

/// Nothing if there is no such file, or the model's size has changed since it was written.
std::optional<Tuned> read_tuned_weights(const std::filesystem::path& model);
/// Returns the file's path.
std::filesystem::path write_tuned_weights(const std::filesystem::path& model, const Tuned& tuned);

}  // namespace asr

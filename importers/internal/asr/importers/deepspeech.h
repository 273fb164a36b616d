#pragma once

// The hyperparameters and the alphabet of a Mozilla DeepSpeech model.

#include <array>
#include <filesystem>
#include <optional>

#include "asr/data/alphabet.h"
#include "asr/models/architecture.h"

namespace asr::deepspeech {

struct Settings {
  Index hidden = 2048;
  bool layer_norm = false;
  double relu_clip = 20;
  int sample_rate = 16000;
  double window_ms = 32;
  double step_ms = 20;
  std::array<double, 4> dropout{0.05, 0.05, 0.05, 0.05};  ///< Dropout rate after each dense layer.

  /// The "deepspeech" preset with these settings. If one is out of range, the error names `origin`.
  Architecture architecture(const std::string& origin) const;
  /// The settings that give this architecture. Empty if it is not DeepSpeech's network.
  static std::optional<Settings> of(const Architecture& architecture);
};

/// The text of each output class except the blank, in class order. DeepSpeech also gave a class to a repeated
/// label and to a label of several characters, but never trained those classes.
using Labels = std::vector<std::string>;

Labels english_labels();
/// The plausible interpretations of an alphabet file, the likeliest first. One takes each line literally, as
/// DeepSpeech did. The other tolerates what an editor may have added since, such as a byte-order mark.
std::vector<Labels> readings_of(const std::filesystem::path& alphabet);
/// The indices of the labels that DeepSpeech trained: single characters, and of a repeated one the last.
std::vector<Index> trained_classes(const Labels& labels);
/// The characters of the labels that DeepSpeech trained.
Alphabet alphabet_of(const Labels& labels);

}  // namespace asr::deepspeech

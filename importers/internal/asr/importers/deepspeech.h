#pragma once

// What Mozilla's DeepSpeech lets its users choose about a model.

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
  std::array<double, 4> dropout{0.05, 0.05, 0.05, 0.05};  ///< After each layer but the LSTM.

  /// The preset, so changed. An error names `origin`.
  Architecture architecture(const std::string& origin) const;
  /// Nothing for another kind of network.
  static std::optional<Settings> of(const Architecture& architecture);
};

/// The classes before the blank. A repeated label and one of several characters each take a number, but were
/// never trained.
using Labels = std::vector<std::string>;

Labels english_labels();
/// An alphabet file as DeepSpeech read it and, in case an editor has saved it since, as we would.
std::vector<Labels> readings_of(const std::filesystem::path& alphabet);
/// The numbers of the labels that were trained, and their characters.
std::vector<Index> trained_classes(const Labels& labels);
Alphabet alphabet_of(const Labels& labels);

}  // namespace asr::deepspeech

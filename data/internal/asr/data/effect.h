#pragma once

// One random change to a training utterance, in the syntax of DeepSpeech's --augment. docs/training.md lists
// them.

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "asr/core/random.h"

namespace asr {

struct Effect {
  enum class Kind : std::uint8_t {
    overlay,
    reverb,
    resample,
    volume,
    pitch,
    tempo,
    frequency_mask,
    time_mask
  };
  /// In the order in which they apply. The first two both hold samples.
  enum class Domain : std::uint8_t { recording, signal, spectrogram, features };

  /// Uniform within `radius` of a centre that moves from `first` to `last` over the run.
  struct Amount {
    double first = 0;
    double last = 0;
    double radius = 0;
    double lowest = 0;  ///< A draw is kept within these.
    double highest = 0;

    /// `progress` runs from 0 to 1.
    double draw(double progress, Random& random) const;
  };

  /// "reverb[p=0.1,delay=50~30,decay=10:2]". An error quotes the text.
  static Effect parse(std::string_view text);
  /// With every default written out.
  std::string to_text() const;

  Kind kind = Kind::volume;
  Domain domain = Domain::recording;
  std::map<std::string_view, Amount> amounts;
  std::filesystem::path source;  ///< An overlay's noises.
};

}  // namespace asr

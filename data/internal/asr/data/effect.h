#pragma once

// One random augmentation of a training utterance, written in the syntax of DeepSpeech's augmentations.
// docs/training.md lists the effects.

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
  /// The stages of feature extraction at which an effect can run, in order. The first two both act on the
  /// waveform.
  enum class Domain : std::uint8_t { recording, signal, spectrogram, features };

  /// A random parameter of an effect. It is uniform within `radius` of a centre that moves linearly from
  /// `first` to `last` during training.
  struct Amount {
    double first = 0;
    double last = 0;
    double radius = 0;
    double lowest = 0;  ///< Drawn values are clamped to [lowest, highest].
    double highest = 0;

    /// Draws a value. `progress` is the completed fraction of training, from 0 to 1.
    double draw(double progress, Random& random) const;
  };

  /// Parses text such as "reverb[p=0.1,delay=50~30,decay=10:2]". Errors quote the text.
  static Effect parse(std::string_view text);
  /// Returns text that `parse` accepts, with every default value written out.
  std::string to_text() const;

  Kind kind = Kind::volume;
  Domain domain = Domain::recording;
  std::map<std::string_view, Amount> amounts;
  /// For the overlay effect: the file, folder or manifest of noise recordings.
  std::filesystem::path source;
};

}  // namespace asr

#pragma once

// Splicing augmentation: builds new utterances from the phrases of existing ones, so that a model trained on
// a small corpus learns the acoustics and does not memorise its sentences.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "asr/core/random.h"
#include "asr/core/shape.h"

namespace asr {

/// A word with its timestamps from forced alignment, in seconds. They may cover as little as one frame of the
/// word.
struct TimedWord {
  std::string text;
  double start;
  double end;
};

struct Phrase {
  std::vector<std::int16_t> samples;
  std::vector<std::string> words;
};

/// Splits a recording into phrases, cutting between two words wherever the energy dips well below that of
/// both. The audio is scaled to a peak of half of full scale, so that different speakers have the same level.
/// Phrases that are too long to splice are dropped.
std::vector<Phrase> cut_into_phrases(std::span<const float> samples, int sample_rate,
                                     std::span<const TimedWord> words);

class Splicer {
 public:
  /// Throws if `phrases` is empty.
  explicit Splicer(std::vector<Phrase> phrases);

  /// Concatenates two to five random phrases. A phrase's probability is inversely proportional to the square
  /// root of its rarest word's count, which oversamples rare words without making them common.
  Phrase draw(Random random) const;

 private:
  std::vector<Phrase> phrases_;
  std::vector<double> summed_weights_;
};

}  // namespace asr

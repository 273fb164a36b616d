#pragma once

// New utterances from the words of old ones, so that a small corpus teaches sounds and not its sentences.

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "asr/core/random.h"
#include "asr/core/shape.h"

namespace asr {

/// An aligner's times, in seconds. They may cover as little as one frame of the word.
struct TimedWord {
  std::string text;
  double start;
  double end;
};

struct Phrase {
  std::vector<std::int16_t> samples;
  std::vector<std::string> words;
};

/// Cuts between words, wherever the level dips well below both. The recording is scaled to a peak of half the
/// full scale, so that speakers meet at one level. Phrases too long to join are left out.
std::vector<Phrase> cut_into_phrases(std::span<const float> samples, int sample_rate,
                                     std::span<const TimedWord> words);

class Splicer {
 public:
  /// There must be at least one.
  explicit Splicer(std::vector<Phrase> phrases);

  /// Two to five phrases in a row. Each is drawn in inverse proportion to the square root of its rarest
  /// word's count, which gives rare words more turns without making them common.
  Phrase draw(Random random) const;

 private:
  std::vector<Phrase> phrases_;
  std::vector<double> summed_weights_;
};

}  // namespace asr

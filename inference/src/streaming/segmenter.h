#pragma once

#include <span>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

/// Turns a stream's audio into utterances. Its samples are at the model's rate, and its times count from the
/// first of them.
class Segmenter {
 public:
  virtual ~Segmenter() = default;

  /// Takes the next block of audio, and appends any utterance that has ended.
  virtual void accept(std::span<const float> block, std::vector<Transcript>& ended) = 0;
  /// The words of the current utterance so far. Calling it never changes an utterance.
  virtual Transcript partial() = 0;
  /// Takes the last samples of the current utterance, and returns it.
  virtual Transcript finish(std::span<const float> rest) = 0;
};

}  // namespace asr

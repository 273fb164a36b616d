#pragma once

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Cuts a long recording into pieces like the utterances that a model was trained on: at each pause, leaving
/// out the middle of a long one. Where there is no pause, the pieces overlap.
class Chunker {
 public:
  /// No piece is longer, and a recording that is no longer stays whole.
  static constexpr double longest_seconds = 30;
  static constexpr double overlap_seconds = 4;

  struct Chunk {
    Index start;  ///< In samples; a multiple of the granule.
    std::vector<float> samples;
    bool overlaps;  ///< The one before.
  };

  Chunker(int sample_rate, Index granule) : sample_rate_(sample_rate), granule_(granule) {}

  /// Each adds to `chunks`.
  void feed(std::span<const float> samples, std::vector<Chunk>& chunks);
  void finish(std::vector<Chunk>& chunks);

 private:
  Index in_samples(double seconds) const;
  /// Adds the buffer's [begin, end), and returns `next`, where the piece after it begins.
  Index emit(std::vector<Chunk>& chunks, Index begin, Index end, Index next);
  /// Leaves in the buffer what follows its last cut.
  void cut(std::vector<Chunk>& chunks, bool at_end);

  int sample_rate_;
  Index granule_;
  std::vector<float> buffer_;
  Index start_ = 0;  // of the buffer
  bool overlaps_ = false;
  float speech_level_ = -150;  // dB, the highest so far
};

}  // namespace asr

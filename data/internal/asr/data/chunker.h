#pragma once

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

class Loudness;

/// Cuts a long recording into chunks like the utterances that a model was trained on. Levels choose only
/// where to cut: the chunks cover everything but digital silence.
class Chunker {
 public:
  /// No chunk is longer, and a recording that is no longer stays whole.
  static constexpr double longest_seconds = 30;

  struct Chunk {
    Index start;  ///< In samples of the recording; a multiple of the granule.
    std::vector<float> samples;
    bool overlaps;  ///< The one before.
    /// A chunk with no speech of its own to be normalised by starts with so many samples of speech from
    /// elsewhere. Otherwise its noise would be scaled up until the model found words in it.
    Index borrowed = 0;
  };

  /// `utterance_seconds` is the length that the model handles well.
  Chunker(int sample_rate, Index granule, double utterance_seconds);

  /// Whether the model may write no space between two utterances.
  bool needs_word_breaks() const;

  /// Each adds to `chunks`, in order.
  void feed(std::span<const float> samples, std::vector<Chunk>& chunks);
  void finish(std::vector<Chunk>& chunks);

 private:
  /// Rounded down to the granule.
  Index in_samples(double seconds) const;
  /// Leaves in the buffer what follows its last cut.
  void cut(std::vector<Chunk>& chunks, bool at_end);
  /// The buffer's samples from `done_` to `end`, with any context.
  void add_piece(const Loudness& loudness, Index end, bool has_context, std::vector<Chunk>& chunks);
  void release_waiting(std::vector<Chunk>& chunks);

  int sample_rate_;
  Index granule_;
  double utterance_seconds_;
  std::vector<float> buffer_;
  Index start_ = 0;  // of the buffer, in the recording
  Index done_ = 0;   // of the buffer, what has been given out; it stays as context
  bool overlaps_ = false;
  std::vector<float> speech_;   // the latest, to lend
  std::vector<Chunk> waiting_;  // for the first speech
};

}  // namespace asr

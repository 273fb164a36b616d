#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "asr/data/sample_range.h"

namespace asr {

class Loudness;

/// Splits a long recording into chunks that resemble the utterances that a model was trained on. Energy-based
/// voice activity detection (VAD) only chooses where to cut: the chunks cover all the audio except digital
/// silence.
class Chunker {
 public:
  /// Maximum length of a chunk. A recording of at most this length is not split.
  static constexpr double longest_seconds = 30;

  struct Chunk {
    Index start;  ///< Position of the chunk in the recording, in samples. It is a multiple of `granule`.
    std::vector<float> samples;
    bool overlaps;  ///< True if this chunk overlaps the previous one.
    /// Number of leading samples that are speech copied from elsewhere in the recording. A chunk with no
    /// speech gets them, because per-utterance normalisation would otherwise amplify its noise until the
    /// model found words in it.
    Index borrowed = 0;
    /// The ranges of `samples` that hold a voice, if a `VoiceFinder` has listened to them.
    std::optional<std::vector<SampleRange>> voice;

    bool lacks_voice() const { return voice && voice->empty(); }
  };

  /// Returns the ranges of some samples that hold a voice, in order.
  using VoiceFinder = std::function<std::vector<SampleRange>(std::span<const float>)>;

  /// Chunks start at multiples of `granule` samples. `utterance_seconds` is the utterance length that the
  /// model handles well. With `separates_levels`, a loud and a soft speaker never share a chunk. Those cuts
  /// have no overlap, so one that falls in a false pause can lose or double a word.
  Chunker(int sample_rate, Index granule, double utterance_seconds, bool separates_levels = true);
  /// For a model that pads every chunk to `seconds`, and does not normalise its level. No chunk is longer,
  /// and none borrows speech. With `find_voice`, a long stretch without a voice gets chunks of its own, even
  /// in a short recording.
  static Chunker for_window(int sample_rate, Index granule, double seconds, VoiceFinder find_voice = {});

  /// True if the model was trained only on short utterances, so that it may omit the space between two of
  /// them.
  bool needs_word_breaks() const;

  /// `feed` takes more audio and `finish` ends the recording. Both append completed chunks to `chunks`, in
  /// order.
  void feed(std::span<const float> samples, std::vector<Chunk>& chunks);
  void finish(std::vector<Chunk>& chunks);

  Index granule() const { return granule_; }
  /// Converts seconds to samples, rounded down to a multiple of the granule (but at least one granule).
  Index in_samples(double seconds) const;
  /// For each whole granule of a chunk, whether it lies outside the pauses. If the chunk has a voice, sound
  /// outside that does not count.
  std::vector<bool> granules_with_sound(const Chunk& chunk) const;
  /// For each whole granule of a chunk whose `voice` is known, whether it touches that.
  std::vector<bool> granules_with_voice(const Chunk& chunk) const;
  /// Cuts a chunk at its pauses into pieces of about 10 s or less, with no overlap. A piece also starts at
  /// each of `restarts`, which are multiples of the granule. The left context, which the previous chunk has
  /// decoded, is left out.
  std::vector<Chunk> phrases_of(const Chunk& whole, std::vector<Index> restarts) const;

 private:
  /// Splits the buffered audio into chunks, and keeps the audio after the last cut in the buffer.
  void cut(std::vector<Chunk>& chunks, bool at_end);
  /// Makes a chunk of the buffered samples from `done_` to `end`, extended by any overlap with its
  /// neighbours.
  void add_piece(const Loudness& loudness, Index end, bool has_context, std::vector<Chunk>& chunks);
  void release_waiting(std::vector<Chunk>& chunks);
  Index context() const;
  void listen_to_buffer();

  int sample_rate_;
  bool separates_levels_;
  Index granule_;
  double utterance_seconds_;
  Index window_ = 0;  // The model's fixed window, in samples; 0 if it has none.
  VoiceFinder find_voice_;
  std::vector<float> buffer_;
  std::optional<std::vector<SampleRange>> voice_;  // In the buffer, as of the last `listen_to_buffer`.
  Index start_ = 0;                                // Position of the buffer in the recording, in samples.
  // Number of buffered samples that are already in chunks, and are kept only as left context.
  Index done_ = 0;
  bool overlaps_ = false;
  std::vector<float> speech_;  // The most recent speech, which is prepended to chunks that have none.
  // Chunks without speech, held back until there is speech to prepend to them.
  std::vector<Chunk> waiting_;
};

}  // namespace asr

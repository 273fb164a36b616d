#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

struct RecognizerState;

struct StreamOptions {
  int sample_rate = 0;  ///< The sample rate of the audio that will be fed; 0 means the model's.
  /// Endpointing: an utterance ends after this many seconds with no word. With 0, only `finish` ends one.
  double pause = 1;
  /// A model that streams in overlapping windows also ends an utterance every few seconds, as captions need.
  /// If this is true, only a pause or a minute of speech does, as a voice assistant needs.
  bool whole_utterances = false;
};

/// Streaming speech recognition, for one thread at a time; `Recognizer::stream` makes one. Its results do not
/// depend on how much audio is fed at a time. Timestamps count from its first sample. It keeps the model
/// alive.
class Stream {
 public:
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  /// Takes any number of mono samples, and returns the utterances that ended in them: usually none. If the
  /// device fails, those utterances are still returned, and every later call throws.
  std::vector<Transcript> feed(std::span<const float> samples);
  /// The partial result for the current utterance, which later audio may change. It may run the model, and
  /// so take time or throw.
  Transcript partial() const;
  /// Ends the current utterance and returns it; it may have no words. The stream can then be fed again.
  Transcript finish();

  /// The duration of all the audio fed so far.
  double seconds() const;

 private:
  friend class Recognizer;
  class State;

  Stream(std::shared_ptr<const RecognizerState> recognizer, const StreamOptions& options);

  std::unique_ptr<State> state_;
};

}  // namespace asr

#pragma once

#include <memory>
#include <span>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

class Transcriber;

struct StreamOptions {
  int sample_rate = 0;  ///< Of what is fed; 0 for the model's.
  double pause = 1;     ///< Seconds with no word that end an utterance. With 0, only `finish` ends one.
};

/// Recognises audio as it comes, for one thread at a time. Its results do not depend on how the audio is cut.
/// Times count from its first sample. It keeps its recogniser's model alive, but not the context.
class Stream {
 public:
  /// For `Recognizer::stream`.
  Stream(std::shared_ptr<const Transcriber> transcriber, const StreamOptions& options);
  Stream(Stream&& other) noexcept;
  Stream& operator=(Stream&& other) noexcept;
  ~Stream();

  /// Any number of mono samples. Returns the utterances that they bring to an end: usually none. If the
  /// device fails, these are still returned, and every later call throws.
  std::vector<Transcript> feed(std::span<const float> samples);
  /// The utterance so far, which may yet change.
  Transcript partial() const;
  /// Ends the utterance, which may have no words. The stream can then be fed again.
  Transcript finish();

  /// Of all that has been fed.
  double seconds() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace asr

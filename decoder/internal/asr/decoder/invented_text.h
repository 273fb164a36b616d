#pragma once

// Tells an attention decoder's faults from speech: loops, and text that is invented over music or noise.

#include <cstdint>
#include <optional>
#include <span>

namespace asr {

/// Tells whether the decoder is stuck in a loop: its tokens end in many copies of one phrase, and are more
/// than anyone says in `seconds`. If so, returns the number of tokens up to the end of the first copy. Speech
/// that really repeats itself stays under that rate.
std::optional<std::size_t> length_before_loop(std::span<const std::int32_t> tokens, double seconds);

/// What is known of whether a chunk holds speech, apart from its text.
struct SpeechEvidence {
  double no_speech;  ///< The probability that the model gave its no-speech token.
  double seconds;
  std::optional<double> voice_seconds;  ///< Empty if no voice detector has listened to the chunk.

  bool lacks_voice() const { return voice_seconds == 0; }
  bool has_clear_voice() const { return voice_seconds >= 0.5; }
  /// The best estimate of the seconds of speech. It is never quite zero.
  double speech_seconds() const;
};

struct TextQuality {
  /// `log_probabilities` has one for each token, and may have one more for the end of the text.
  TextQuality(std::span<const std::int32_t> tokens, std::span<const float> log_probabilities, bool looped);

  bool is_doubtful() const { return confidence < -1; }
  /// Speech that really repeats itself is heard with confidence the first time.
  bool may_be_loop() const { return is_repetitive && confidence < -0.5; }
  bool is_invented(const SpeechEvidence& evidence) const;

  /// The mean log-probability, without the tokens that repeat an earlier pair: a model is always sure of
  /// those.
  double confidence = 0;
  bool is_repetitive;
  std::size_t length;  ///< The number of tokens.
};

}  // namespace asr

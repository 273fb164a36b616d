#pragma once

// Chooses each window's language, from what the decoder predicts after the start token.

#include "asr/decoder/invented_text.h"
#include "asr/models/heads/attention_decoder.h"

namespace asr {

/// The no-speech and language probabilities that the decoder predicts from the start token alone.
struct StartTokenScores {
  double no_speech = 0;
  std::vector<double> languages;  ///< Their probabilities, which add up to 1.

  SpeechEvidence evidence(const SearchHints::Utterance& window) const {
    return {no_speech, window.seconds, window.voice_seconds};
  }
};

/// `logits` is [1, windows, outputs].
std::vector<StartTokenScores> read_start_scores(Context& ctx, const AttentionDecoderConfig& config,
                                                const Sequence& logits);

/// Each window's language, which is `given` unless that is empty. It adds to the hints' votes.
std::vector<std::string> choose_languages(const AttentionDecoderConfig& config, const std::string& given,
                                          const SearchHints& hints, std::span<const StartTokenScores> scores);

/// The runner-up to `chosen`, if the window is a short recording whose language is in doubt.
std::optional<std::string> rival_language(const AttentionDecoderConfig& config,
                                          const SearchHints::Utterance& window,
                                          const StartTokenScores& scores, const std::string& chosen);

}  // namespace asr

// The thresholds were chosen with whisper-tiny and whisper-base, on instrumental music, on noise, and on the
// dev sets of speechocean762 and of German speech, alone and with that music.

#include "asr/decoder/invented_text.h"

#include <algorithm>
#include <set>
#include <vector>

namespace asr {
namespace {

constexpr std::size_t fewest_looping_tokens = 24;
constexpr double fastest_tokens_a_second = 7;

}  // namespace

std::optional<std::size_t> length_before_loop(std::span<const std::int32_t> tokens, double seconds) {
  constexpr std::size_t fewest_copies = 4;
  const std::size_t count = tokens.size();
  if (static_cast<double>(count) <= fastest_tokens_a_second * seconds) return std::nullopt;
  for (std::size_t period = 1; fewest_copies * period <= count; ++period) {
    std::size_t looping = period;
    while (looping < count && tokens[count - 1 - looping] == tokens[count - 1 - looping + period]) ++looping;
    if (looping >= fewest_copies * period && looping >= fewest_looping_tokens)
      return count - looping + period;
  }
  return std::nullopt;
}

TextQuality::TextQuality(std::span<const std::int32_t> tokens, std::span<const float> log_probabilities,
                         bool looped)
    : is_repetitive(looped), length(tokens.size()) {
  std::set<std::pair<std::int32_t, std::int32_t>> pairs;
  for (std::size_t i = 0; i < log_probabilities.size(); ++i) {
    if (pairs.emplace(i > 0 ? tokens[i - 1] : -1, i < tokens.size() ? tokens[i] : -1).second)
      confidence += log_probabilities[i];
  }
  confidence /= static_cast<double>(std::max<std::size_t>(pairs.size(), 1));

  // Some scripts take three tokens for a letter, so shorter runs recur in any text.
  constexpr std::size_t run = 6;
  if (tokens.size() < fewest_looping_tokens) return;
  std::set<std::vector<std::int32_t>> runs;
  for (auto first = tokens.begin(); tokens.end() - first >= std::ptrdiff_t{run}; ++first)
    runs.emplace(first, first + run);
  is_repetitive = is_repetitive || 2 * (runs.size() + run) < tokens.size();
}

double SpeechEvidence::speech_seconds() const {
  return std::max(voice_seconds.value_or(seconds * (1 - no_speech)), 1e-6 * seconds);
}

bool TextQuality::is_invented(const SpeechEvidence& evidence) const {
  const double no_speech = evidence.no_speech;
  const double seconds = evidence.seconds;
  // The detector can miss singing, and speech that is drowned. So a text still counts if the model is sure of
  // it, and it is longer than the credits and greetings that the model invents.
  if (evidence.lacks_voice()) {
    constexpr double fewest_tokens = 20;
    constexpr double slowest_tokens_a_second = 1;
    const bool is_long =
        static_cast<double>(length) >= std::max(fewest_tokens, slowest_tokens_a_second * seconds);
    return !is_long || is_repetitive || confidence < -0.6;
  }
  // A loop whose rounds vary is not stopped by the search.
  if (is_repetitive && static_cast<double>(length) > fastest_tokens_a_second * seconds) return true;
  // The start of a hum can pass for a voice, and the model then writes "you".
  if (evidence.has_clear_voice()) return no_speech > 0.6 && length <= 2 && is_doubtful();
  if (no_speech > 0.4 && confidence < -0.7) return true;
  if (no_speech > 0.6 && length <= 4) return true;  // The model is sure of "you" and "Thank you.".
  if (no_speech > 0.1 && confidence < -1.2) return true;
  if (no_speech > 0.2 && is_repetitive) return true;
  // The model hardly ever calls a full window of music "no speech". If speech is dropped with it, the search
  // for skipped speech finds that again in shorter pieces.
  return seconds > 10 && is_doubtful() && (is_repetitive || no_speech > 0.1 || confidence < -1.5);
}

}  // namespace asr

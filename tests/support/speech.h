#pragma once

// Makes text and recordings in the toy tone language of tones.h, which the models in tests/fixtures
// recognise.

#include <nlohmann/json.hpp>

#include "asr/core/random.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {

inline Arguments with_model(const std::string& subcommand, const std::string& file = "model-v1.safetensors") {
  return {subcommand, "--model", stored_file(file)};
}

inline std::string random_words(Random& random, int count) {
  std::string text;
  for (; count > 0; --count) {
    for (auto left = 1 + random.below(3); left > 0; --left) text += "abc"[random.below(3)];
    if (count > 1) text += ' ';
  }
  return text;
}

/// Builds a long recording from phrases and pauses, and keeps the start time of each word.
struct ToneRecording {
  std::vector<float> samples;
  std::vector<double> word_starts;
  Random random{1};

  void say(std::string_view words, float gain = 1) {
    for (std::size_t at = 0; at < words.size(); ++at) {
      if (at == 0 || words[at - 1] == ' ')
        word_starts.push_back((static_cast<double>(samples.size()) / 16000) +
                              (tone_seconds * static_cast<double>(at + 1)));
    }
    for (const float sample : speak(words)) samples.push_back(gain * sample);
  }
  /// Appends a pause that has the same background noise as the tones, scaled by `gain`.
  void pause(double seconds, float gain = 1) {
    for (auto left = std::llround(seconds * 16000); left > 0; --left)
      samples.push_back(gain * random.uniform(-0.01F, 0.01F));
  }
};

inline std::vector<double> word_starts_in(const nlohmann::json& words) {
  std::vector<double> starts;
  for (const nlohmann::json& word : words) starts.push_back(word["start"]);
  return starts;
}

}  // namespace asr::test

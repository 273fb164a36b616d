#include "support/tones.h"

#include <cmath>
#include <numbers>

#include "asr/core/file.h"
#include "asr/core/random.h"

namespace asr::test {

std::vector<float> speak(std::string_view text) {
  constexpr int length = static_cast<int>(tone_seconds * 16000);
  Random random = Random(0).fork(text);
  std::vector<float> samples;
  for (const char character : "." + std::string(text) + ".") {
    const double hz = character == ' ' ? 6000 : 400 * std::pow(2.0, character - 'a');
    for (int i = 0; i < length; ++i) {
      const bool sounding = character != '.' && i < length * 2 / 3;
      const double tone = sounding ? 0.3 * std::sin(2 * std::numbers::pi * hz * i / 16000) : 0;
      samples.push_back(static_cast<float>(tone) + random.uniform(-0.01F, 0.01F));
    }
  }
  return samples;
}

std::string write_tone_corpus(const Scratch& folder, const std::string& name, int count,
                              std::string_view letters) {
  Random random = Random(0).fork(name);
  std::string rows = "wav_filename,transcript\n";
  for (int i = 0; i < count; ++i) {
    std::string text;
    for (auto words = 1 + random.below(3); words > 0; --words) {
      for (auto left = 1 + random.below(3); left > 0; --left)
        text += letters[random.below(std::ssize(letters))];
      if (words > 1) text += ' ';
    }
    const std::string clip = name + "/" + std::to_string(i) + ".wav";
    folder.write(clip, wav_bytes(speak(text)));
    rows.append(clip).append(",").append(text).append("\n");
  }
  return folder.write(name + ".csv", rows);
}

std::string write_tone_project(const Scratch& folder) {
  write_tone_corpus(folder, "train", 48);
  write_tone_corpus(folder, "dev", 8);
  folder.write("tones-network.toml", read_file(stored_file("tones-network.toml")));
  return folder.write("tones.toml", read_file(stored_file("tones.toml")));
}

}  // namespace asr::test

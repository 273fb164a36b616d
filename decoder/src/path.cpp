#include "asr/decoder/path.h"

#include <cmath>

#include "asr/core/check.h"
#include "asr/core/utf8.h"

namespace asr {

void require_number(double score) {
  require(std::isfinite(score), ErrorKind::numerical,
          "the model's scores are NaN or infinite: its weights are damaged, or its training diverged");
}

Transcript spell(const Path& path, std::span<const std::string> spellings, double frame_seconds,
                 double longest_gap) {
  Transcript transcript;
  Word word;
  std::vector<const Emission*> parts;
  const auto end_word = [&] {
    if (parts.empty()) return;
    double log_product = 0;
    for (const Emission* part : parts) log_product += part->log_probability;
    word.text = as_utf8(word.text);  // A byte-level model can output invalid UTF-8.
    word.start = frame_seconds * static_cast<double>(parts.front()->first);
    word.end = frame_seconds * static_cast<double>(parts.back()->end);
    word.confidence = std::exp(log_product / static_cast<double>(parts.size()));
    transcript.text += (transcript.words.empty() ? "" : " ") + word.text;
    transcript.words.push_back(word);
    word = {};
    parts.clear();
  };
  for (const Emission& emission : path) {
    if (!parts.empty() &&
        frame_seconds * static_cast<double>(emission.first - parts.back()->end) > longest_gap)
      end_word();
    for (const char byte : spellings[emission.symbol]) {
      if (byte == ' ') {
        end_word();
        continue;
      }
      word.text += byte;
      if (parts.empty() || parts.back() != &emission) parts.push_back(&emission);
    }
  }
  end_word();
  return transcript;
}

}  // namespace asr

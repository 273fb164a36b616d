#include "asr/decoder/greedy.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"

namespace asr {
namespace {

// Frames [first, end), whose best class is the same symbol.
struct Emission {
  Index symbol;
  Index first;
  Index end;
  double peak_probability;
};

std::vector<Emission> best_path(std::span<const float> logits, Index classes) {
  std::vector<Emission> path;
  for (Index frame = 0; frame < std::ssize(logits) / classes; ++frame) {
    const std::span<const float> scores = logits.subspan(frame * classes, classes);
    const Index best = std::ranges::max_element(scores) - scores.begin();
    if (best == classes - 1) continue;
    double sum = 0;
    for (const float score : scores) sum += std::exp(score - scores[best]);
    if (path.empty() || path.back().symbol != best || path.back().end != frame)
      path.push_back({best, frame, frame, 0});
    path.back().end = frame + 1;
    path.back().peak_probability = std::max(path.back().peak_probability, 1 / sum);
  }
  return path;
}

}  // namespace

Transcript ctc_greedy(std::span<const float> logits, std::span<const std::string> symbols,
                      double frame_seconds) {
  const Index classes = std::ssize(symbols) + 1;
  require(std::ssize(logits) % classes == 0, "ctc_greedy: {} logits are not whole frames of {} classes",
          logits.size(), classes);
  require(std::ranges::none_of(logits, [](float logit) { return std::isnan(logit); }),
          "the model's scores are NaN: its weights are damaged, or its training diverged");
  const std::vector<Emission> path = best_path(logits, classes);
  const auto is_space = [&](const Emission& emission) { return symbols[emission.symbol] == " "; };

  Transcript transcript;
  for (auto first = std::ranges::find_if_not(path, is_space); first != path.end();) {
    const std::span<const Emission> letters(first, std::find_if(first, path.end(), is_space));
    Word word{.start = frame_seconds * static_cast<double>(letters.front().first),
              .end = frame_seconds * static_cast<double>(letters.back().end)};
    double log_product = 0;
    for (const Emission& letter : letters) {
      word.text += symbols[letter.symbol];
      log_product += std::log(letter.peak_probability);
    }
    word.confidence = std::exp(log_product / static_cast<double>(letters.size()));
    transcript.text += (transcript.words.empty() ? "" : " ") + word.text;
    transcript.words.push_back(std::move(word));
    first = std::find_if_not(first + std::ssize(letters), path.end(), is_space);
  }
  return transcript;
}

}  // namespace asr

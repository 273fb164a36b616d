#include "asr/decoder/tuning.h"

#include <cmath>
#include <set>

namespace asr {

LmWeights tune_weights(FunctionRef<ErrorRates(const LmWeights&)> measure) {
  constexpr double furthest = 20;
  LmWeights best;
  std::optional<std::pair<Index, Index>> fewest;
  // The points are multiples of powers of two, so they can be compared exactly.
  std::set<std::pair<double, double>> tried;
  const auto improves = [&](LmWeights point) {
    if (point.weight < 0 || point.weight > furthest || std::abs(point.word_bonus) > furthest ||
        !tried.emplace(point.weight, point.word_bonus).second)
      return false;
    const ErrorRates errors = measure(point);
    const std::pair count(errors.words.total(), errors.characters.edits);
    if (fewest && count >= *fewest) return false;
    fewest = count;
    best = point;
    return true;
  };

  for (const double weight : {0.5, 1.0, 0.25, 1.5, 2.0, 3.0}) {
    for (const double word_bonus : {1.0, 3.0, -1.0, 5.0}) improves({weight, word_bonus});
  }
  for (double step = 0.5; step > 0.1;) {
    bool moved = false;
    const LmWeights centre = best;
    for (const int across : {0, -1, 1}) {
      for (const int up : {0, -1, 1})
        moved |= improves({centre.weight + (across * step), centre.word_bonus + (2 * up * step)});
    }
    if (!moved) step /= 2;
  }
  return best;
}

}  // namespace asr

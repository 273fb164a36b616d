#pragma once

#include <string>
#include <vector>

namespace asr {

struct Word {
  std::string text;
  double start = 0;  ///< Seconds.
  double end = 0;
  double confidence = 0;  ///< The geometric mean of its symbols' peak probabilities.
};

struct Transcript {
  std::string text;  ///< The words, with single spaces between.
  std::vector<Word> words;
};

}  // namespace asr

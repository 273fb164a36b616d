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

struct Alternative {
  std::string text;
  double score = 0;  ///< Its natural log-probability, plus what the language model and hot words add.
  std::vector<Word> words;
};

struct Transcript {
  std::string text;  ///< The words, with single spaces between.
  std::vector<Word> words;
  /// If `n_best` is above 1: up to so many distinct texts, starting with `text`.
  std::vector<Alternative> alternatives;
};

}  // namespace asr

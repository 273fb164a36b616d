#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace asr {

struct Word {
  /// How alignment timed a word of the given text. A decoded word is always `matched`.
  enum class Match : std::uint8_t {
    matched,    ///< The model heard it there.
    estimated,  ///< It shares the speech between its neighbours: it is in figures, say, or was said
                ///< otherwise.
    unspoken,   ///< No speech was found for it. It lies in the pause between its neighbours.
  };

  std::string text;
  double start = 0;  ///< Seconds.
  double end = 0;
  double confidence = 0;  ///< The geometric mean of its symbols' peak probabilities.
  Match match = Match::matched;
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
  /// From alignment: the words that the model heard where the text has none.
  std::vector<Word> untranscribed;
};

}  // namespace asr

#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace asr {

struct Word {
  /// How forced alignment found a word's timestamps. A word from ordinary decoding is always `matched`.
  enum class Match : std::uint8_t {
    matched,  ///< The model recognised the word at this time.
    /// The word was not recognised (it may be in digits, or spoken differently), so it gets a share of the
    /// speech between its neighbours.
    estimated,
    unspoken,  ///< No speech was found for the word, so it is placed in the pause between its neighbours.
  };

  std::string text;
  double start = 0;  ///< The word's timestamps, `start` and `end`, are in seconds.
  double end = 0;
  double confidence = 0;  ///< The geometric mean of the peak probabilities of the word's symbols.
  Match match = Match::matched;
  int channel = 0;  ///< Its audio channel, counted from 1, if the channels were split. Otherwise 0.

  struct Interval {
    double start = 0;
    double end = 0;
  };
  /// Chinese and Japanese have no spaces, so a "word" may be a sentence. Such a word has the times of each of
  /// its code points here, in seconds from its own `start`. Otherwise this is empty.
  std::vector<Interval> character_times;
};

struct Alternative {
  std::string text;
  /// The hypothesis's natural log-probability, plus the language model and hot word scores.
  double score = 0;
  std::vector<Word> words;
};

struct Transcript {
  std::string text;  ///< The recognised words, separated by single spaces.
  std::vector<Word> words;
  /// The n-best list, if `n_best` is above 1: up to that many distinct hypotheses, starting with `text`.
  std::vector<Alternative> alternatives;
  /// Set by forced alignment: words that the model recognised but the given text lacks.
  std::vector<Word> untranscribed;
  /// The code of the language that most of the words were spoken in, such as "de". Empty if there are no
  /// words, or the model does not tell: only Whisper does.
  std::string language;
};

}  // namespace asr

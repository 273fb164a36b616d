#pragma once

// Splits a transcript, as people write it, into the parts that forced alignment can spell with a model's
// labels.

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "asr/decoder/alignment.h"

namespace asr {

/// Guesses how many letters it takes to write what is said. A figure or symbol counts as several.
double letters_when_spoken(std::u32string_view text);

struct AlignmentText {
  /// A word as the user wrote it. Punctuation that stands alone, such as a dash, is attached to a word on its
  /// line.
  struct Written {
    std::string text;
    std::size_t parts =
        0;  ///< Its number of parts, at least 1: "twenty-one" has two, and Chinese has one per character.
  };

  /// Throws if the text has no words, or more than `limits::aligned_words`.
  AlignmentText(std::string_view text, const Vocabulary& vocabulary, const TextRules& rules);

  std::vector<Written> words;
  // These two have one entry for each part of each word.
  std::vector<WordLabels> labels;  ///< Empty for figures, symbols and whatever else the model cannot spell.
  std::vector<double> spoken_letters;  ///< A guess at how many letters it takes to write what is said.
};

}  // namespace asr

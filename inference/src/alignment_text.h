#pragma once

// A transcript as people write it, cut into the pieces that a model can align.

#include "asr/decoder/alignment.h"
#include "asr/models/stored_model.h"

namespace asr {

struct AlignmentText {
  /// A word as the user wrote it. A mark that normalisation removes, such as a dash, joins a word of its
  /// line.
  struct Written {
    std::string text;
    std::size_t parts = 0;  ///< At least 1. "twenty-one" has two, and Chinese one for each character.
  };

  /// Throws if there is no word, or far too many.
  AlignmentText(std::string_view text, const ModelDescription& model);

  std::vector<Written> words;
  // For each part of each word:
  std::vector<WordLabels> labels;  ///< Empty for figures, symbols and whatever else the model cannot spell.
  std::vector<double> spoken_letters;  ///< A guess at how many letters it takes to write what is said.
};

}  // namespace asr

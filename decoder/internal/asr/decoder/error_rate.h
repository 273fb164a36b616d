#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// The edit counts of a minimum edit distance alignment of a hypothesis with its reference. Ties go to the
/// fewest substitutions, which matches as many tokens as possible, as sclite does.
struct Edits {
  Index reference_length = 0;
  Index substitutions = 0;
  Index deletions = 0;
  Index insertions = 0;

  Index total() const { return substitutions + deletions + insertions; }
  /// Returns the error rate. If the reference is empty, each insertion counts as 1.
  double rate() const;
  Edits& operator+=(const Edits& other);
};

/// Counts for the character error rate (CER). Characters are Unicode code points, including spaces.
struct CharacterErrors {
  Index reference_length = 0;
  Index edits = 0;

  double rate() const;
};

/// Accumulates the word and character error rates (WER and CER) over a corpus.
struct ErrorRates {
  Index utterances = 0;
  Edits words;
  CharacterErrors characters;

  /// Scores one utterance, and returns its word edits. Both texts must be normalised UTF-8.
  Edits add(std::string_view reference, std::string_view hypothesis);
};

/// A reference word and the hypothesis word that is aligned with it. One of them is empty for an insertion or
/// a deletion.
using WordPair = std::pair<std::string, std::string>;

/// Returns the word alignment that `ErrorRates` uses, with every word of both texts in order.
std::vector<WordPair> paired_words(std::string_view reference, std::string_view hypothesis);
/// Returns only the substitutions, insertions and deletions among `paired_words`.
std::vector<WordPair> word_errors(std::string_view reference, std::string_view hypothesis);

}  // namespace asr

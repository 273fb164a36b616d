#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// The fewest edits from a reference to a hypothesis. Among equals, the fewest substitutions: as with sclite,
/// that matches as many tokens as it can.
struct Edits {
  Index reference_length = 0;
  Index substitutions = 0;
  Index deletions = 0;
  Index insertions = 0;

  Index total() const { return substitutions + deletions + insertions; }
  /// Against an empty reference, each insertion counts as 1.
  double rate() const;
  Edits& operator+=(const Edits& other);
};

/// Characters are code points, spaces included.
struct CharacterErrors {
  Index reference_length = 0;
  Index edits = 0;

  double rate() const;
};

/// Totals over a corpus.
struct ErrorRates {
  Index utterances = 0;
  Edits words;
  CharacterErrors characters;

  /// Both are normalised UTF-8. Returns this utterance's edits of words.
  Edits add(std::string_view reference, std::string_view hypothesis);
};

/// A word of the reference, and what stands for it. One is empty for an insertion or a deletion.
using WordPair = std::pair<std::string, std::string>;

/// All the words of both in order, paired as `ErrorRates` pairs them.
std::vector<WordPair> paired_words(std::string_view reference, std::string_view hypothesis);
/// Those that differ.
std::vector<WordPair> word_errors(std::string_view reference, std::string_view hypothesis);

}  // namespace asr

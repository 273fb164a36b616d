#pragma once

// A transducer is aligned through its greedy transcript, letter by letter. Its word pieces would not do: a
// word is split differently as soon as its case or one of its letters changes.

#include "asr/data/text.h"
#include "asr/data/vocabulary.h"
#include "asr/decoder/path.h"

namespace asr {

/// The space and the characters of the vocabulary's labels, in the case of `rules` and without punctuation.
Alphabet letters_of(const Vocabulary& vocabulary, const TextRules& rules);

/// A path whose labels are split into letters, which share their label's frames.
struct LetterPath {
  /// `letters` comes from `letters_of`, with the same `rules`.
  LetterPath(const Path& labels, std::span<const std::string> spellings, const Alphabet& letters,
             const TextRules& rules);

  Path path;
  /// For each letter of `path`, how the model wrote it, with any punctuation attached.
  std::vector<std::string> written;
};

}  // namespace asr

#pragma once

// Finds where a subtitle or one of its lines may end, and how good a place each is.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

/// The kinds of place between two fragments, from the best break to the worst.
enum class Boundary : std::uint8_t {
  silence,   ///< A pause so long that no subtitle spans it.
  sentence,  ///< After a full stop, a question mark or the like.
  clause,    ///< After a comma or the like, or at a clear pause.
  phrase,    ///< Before a conjunction, after a Japanese particle, or at a short pause.
  word,
  bound,  ///< After an article, a preposition or a title, or inside a Japanese word.
};

/// Text that stays on one line: a word, or a Chinese or Japanese character, with its punctuation.
struct Fragment {
  std::string text;
  double start = 0;
  double end = 0;
  int columns = 0;
  bool follows_space = false;
  Boundary after = Boundary::word;
};

/// The last fragment's boundary is `silence`.
std::vector<Fragment> fragments_of(std::span<const Word> words);

/// The display width of UTF-8 text.
int columns_of(std::string_view text);

}  // namespace asr

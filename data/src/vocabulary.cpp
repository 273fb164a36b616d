#include "asr/data/vocabulary.h"

#include <fmt/ranges.h>

#include "asr/data/text.h"

namespace asr {

std::string Vocabulary::listing() const {
  return fmt::format("{}", fmt::join(spellings_, pieces() != nullptr ? "|" : ""));
}

std::u32string Vocabulary::characters() const {
  std::u32string characters;
  for (const std::string& spelling : spellings_) {
    if (const std::u32string unit = decode_utf8(spelling); unit.size() == 1) characters += unit;
  }
  return characters;
}

}  // namespace asr

#pragma once

#include <string_view>
#include <vector>

namespace asr {

/// Splits `text` at ASCII whitespace. The parts replace the contents of `words`.
inline void split_words(std::string_view text, std::vector<std::string_view>& words) {
  const auto is_space = [&](std::size_t at) {
    return text[at] == ' ' || (text[at] >= '\t' && text[at] <= '\r');
  };
  words.clear();
  for (std::size_t begin = 0, end = 0; begin < text.size(); begin = end + 1) {
    for (end = begin; end < text.size() && !is_space(end);) ++end;
    if (end > begin) words.push_back(text.substr(begin, end - begin));
  }
}

inline std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words;
  split_words(text, words);
  return words;
}

/// Returns false for a UTF-8 continuation byte, and true for the first byte of a character.
inline bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

inline std::vector<std::string_view> characters_of(std::string_view text) {
  std::vector<std::string_view> characters;
  for (std::size_t begin = 0, end = 1; begin < text.size(); begin = end++) {
    while (end < text.size() && !starts_character(text[end])) ++end;
    characters.push_back(text.substr(begin, end - begin));
  }
  return characters;
}

}  // namespace asr

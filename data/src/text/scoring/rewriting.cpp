#include "text/scoring/rewriting.h"

#include <utf8proc.h>

#include <algorithm>

namespace asr::scoring {

std::string_view category_of(char32_t character) {
  return utf8proc_category_string(static_cast<utf8proc_int32_t>(character));
}

bool is_alphanumeric(char32_t character) {
  if ((character >= U'a' && character <= U'z') || character == U'_') return true;
  const char kind = category_of(character)[0];
  return kind == 'L' || kind == 'N';
}

bool is_white_space(char32_t character) {
  if (character < 0x80)
    return (character >= U'\t' && character <= U'\r') || (character >= 0x1C && character <= U' ');
  return character == 0x85 || category_of(character)[0] == 'Z';
}

bool is_decimal_digit(char32_t character) { return category_of(character) == "Nd"; }

std::size_t run_length(TextView text, bool (*test)(char32_t)) {
  return std::ranges::find_if_not(text, test) - text.begin();
}

bool starts_with_word(TextView text, TextView word) {
  return text.starts_with(word) && (text.size() == word.size() || !is_alphanumeric(text[word.size()]));
}

std::vector<TextView> split_at_spaces(TextView text) {
  std::vector<TextView> words;
  for (;;) {
    text.remove_prefix(run_length(text, is_white_space));
    if (text.empty()) return words;
    words.push_back(text.substr(0, std::ranges::find_if(text, is_white_space) - text.begin()));
    text.remove_prefix(words.back().size());
  }
}

Text rewrite(TextView text, Rule rule) {
  Text result;
  result.reserve(text.size());
  for (std::size_t at = 0; at < text.size();) {
    const Replacement match = rule(text.substr(at), at > 0 && is_alphanumeric(text[at - 1]));
    result += match.length > 0 ? TextView(match.text) : text.substr(at, 1);
    at += std::max<std::size_t>(match.length, 1);
  }
  return result;
}

}  // namespace asr::scoring

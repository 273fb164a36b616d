#pragma once

// Search and replace over code points. The classes of characters are those of Python's regular expressions,
// in which Whisper's normalisers are defined.

#include <string>
#include <string_view>
#include <vector>

#include "asr/core/function_ref.h"

namespace asr::scoring {

using Text = std::u32string;
using TextView = std::u32string_view;

/// The two letters of a character's Unicode category, such as "Lu".
std::string_view category_of(char32_t character);
/// A letter, a number or an underscore (\w).
bool is_alphanumeric(char32_t character);
bool is_white_space(char32_t character);
/// A decimal digit of any script (\d).
bool is_decimal_digit(char32_t character);
inline bool is_ascii_digit(char32_t character) { return character >= U'0' && character <= U'9'; }
inline bool is_one_of(char32_t character, TextView set) { return set.find(character) != TextView::npos; }

/// The number of characters at the start of `text` that pass the test.
std::size_t run_length(TextView text, bool (*test)(char32_t));
/// True if `text` starts with `word`, and no alphanumeric character follows it.
bool starts_with_word(TextView text, TextView word);

std::vector<TextView> split_at_spaces(TextView text);

/// Replaces `length` characters with `text`. A length of 0 means that the rule does not match.
struct Replacement {
  std::size_t length = 0;
  Text text;
};
/// `rest` is the text from the current position, and is never empty. `in_word` is true if an alphanumeric
/// character precedes it.
using Rule = FunctionRef<Replacement(TextView rest, bool in_word)>;
/// Applies a rule from left to right. Matches do not overlap, and a replacement is not searched again.
Text rewrite(TextView text, Rule rule);

}  // namespace asr::scoring

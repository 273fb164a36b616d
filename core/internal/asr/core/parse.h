#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

namespace asr {

/// Removes leading and trailing spaces and tabs.
inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// Parses a number, ignoring spaces and tabs around it. Returns NaN if the text is not a number.
inline double to_number(std::string_view text) {
  text = trimmed(text);
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = std::nan("");
  const char* const parsed_to = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  return parsed_to == text.data() + text.size() ? number : std::nan("");
}

}  // namespace asr

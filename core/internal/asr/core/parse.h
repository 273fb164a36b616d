#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <string_view>

namespace asr {

/// Without the spaces and tabs at its ends.
inline std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

/// NaN unless all of the trimmed text is a number.
inline double to_number(std::string_view text) {
  text = trimmed(text);
  text.remove_prefix(text.starts_with('+') ? 1 : 0);
  double number = std::nan("");
  return std::from_chars(text.begin(), text.end(), number).ptr == text.end() ? number : std::nan("");
}

}  // namespace asr

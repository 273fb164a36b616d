#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

namespace asr {

/// Quotes text as one shell word, for a command in a message that the user may paste into a shell.
inline std::string shell_quoted(std::string_view word) {
  const auto is_plain = [](unsigned char byte) {
    return std::isalnum(byte) != 0 ||
           std::string_view("+,-./:@_").find(static_cast<char>(byte)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (const char byte : word) quoted += byte == '\'' ? std::string("'\\''") : std::string(1, byte);
  return quoted + "'";
}

}  // namespace asr

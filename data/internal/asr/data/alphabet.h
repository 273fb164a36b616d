#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// The output characters of a character-level model, in class order. The blank is the class after the last
/// character.
class Alphabet {
 public:
  Alphabet() = default;
  /// Throws if a symbol appears twice.
  explicit Alphabet(std::u32string_view symbols);
  /// Reads an alphabet file in DeepSpeech's format: one character per line, "#" starts a comment, and "\#" is
  /// the character #. Unless `as_written`, symbols are converted to Unicode NFC to match normalised text.
  static Alphabet read(const std::filesystem::path& path, bool as_written = false);
  std::string to_text() const;

  std::span<const char32_t> symbols() const { return symbols_; }
  /// Returns each symbol as a UTF-8 string, in class order.
  std::vector<std::string> spellings() const;
  Index blank() const { return std::ssize(symbols_); }
  Index classes() const { return blank() + 1; }

  /// False if Unicode NFC would decompose a symbol or merge it with a letter, so that normalised text could
  /// never contain that symbol.
  bool suits_normal_text() const;

  std::optional<std::int32_t> find(char32_t symbol) const;
  /// Converts text to class labels. Throws an error that names the first character missing from the alphabet.
  std::vector<std::int32_t> encode(std::string_view text) const;

 private:
  std::u32string symbols_;
  std::unordered_map<char32_t, std::int32_t> classes_;
};

}  // namespace asr

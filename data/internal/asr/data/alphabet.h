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

/// The characters that a model writes, in class order. The blank is the class after the last.
class Alphabet {
 public:
  Alphabet() = default;
  /// Throws on a repeated symbol.
  explicit Alphabet(std::u32string_view symbols);
  /// DeepSpeech's format: a character a line, "#" for comments and "\#" for that character. Unless
  /// `as_written`, the symbols are in NFC, as normalised text is.
  static Alphabet read(const std::filesystem::path& path, bool as_written = false);
  std::string to_text() const;

  std::span<const char32_t> symbols() const { return symbols_; }
  /// Each symbol in UTF-8.
  std::vector<std::string> spellings() const;
  Index blank() const { return std::ssize(symbols_); }
  Index classes() const { return blank() + 1; }

  /// False if NFC would take a symbol apart or join it to a letter, so that normalised text could not reach
  /// it.
  bool suits_normal_text() const;

  std::optional<std::int32_t> find(char32_t symbol) const;
  /// Throws, naming the first character that is not a symbol.
  std::vector<std::int32_t> encode(std::string_view text) const;

 private:
  std::u32string symbols_;
  std::unordered_map<char32_t, std::int32_t> classes_;
};

}  // namespace asr

#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace asr {

/// Throws on bytes that are not UTF-8.
std::u32string decode_utf8(std::string_view text);
std::string encode_utf8(std::u32string_view text);
std::string to_nfc(std::string_view text);

/// "'ß' (U+00DF)", for messages.
std::string describe_character(char32_t character);

/// How transcripts are normalised, for training and for scoring. A model stores its rules.
struct TextRules {
  enum class Case : std::uint8_t { lower, upper, keep };

  Case letter_case = Case::lower;
  std::string punctuation = "'";  ///< The marks that stay.

  /// The rules under which text can use all of these symbols, and loses the case and marks that they lack.
  static TextRules for_symbols(std::span<const char32_t> symbols);

  /// NFC; one case; no invisible characters; other punctuation becomes a space; single spaces between words.
  std::string normalize(std::string_view text) const;
};

std::string with_case(std::string_view text, TextRules::Case letter_case);

}  // namespace asr

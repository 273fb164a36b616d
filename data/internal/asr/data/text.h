#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "asr/core/shape.h"

namespace asr {

/// Throws on bytes that are not UTF-8.
std::u32string decode_utf8(std::string_view text);
std::string encode_utf8(std::u32string_view text);
std::string to_nfc(std::string_view text);
/// "é" becomes "e".
std::string without_accents(std::string_view text);

/// Whether it is Chinese or Japanese, whose words have nothing between them.
bool is_unspaced(char32_t character);

/// "'ß' (U+00DF)", for messages.
std::string describe_character(char32_t character);

/// How transcripts are normalised, for training, scoring and language models. A model stores its rules, and
/// docs/data.md lists them.
struct TextRules {
  enum class Case : std::uint8_t { lower, upper, keep };
  enum class Style : std::uint8_t {
    standard,
    turkish,  ///< The pairs are İ and i, I and ı.
    off,      ///< Nothing changes but ASCII white space.
  };

  Case letter_case = Case::lower;
  std::string punctuation = "'";  ///< The marks that stay.
  Style style = Style::standard;

  /// The rules under which text can use all of these symbols, and loses the case and marks that they lack.
  static TextRules for_symbols(std::span<const char32_t> symbols);

  std::string normalize(std::string_view text) const;
  /// Changes nothing else.
  std::string in_case(std::string_view text, Case wanted) const;
};

/// What a user can ask for: a style, or to have the text decide.
enum class Normalize : std::uint8_t { automatic, standard, turkish, off };
inline TextRules::Style style_of(Normalize choice) {
  return static_cast<TextRules::Style>(std::max(static_cast<int>(choice) - 1, 0));
}

constexpr std::string_view turkish_notice =
    "text: Turkish casing, where I pairs with ı; --normalize standard turns it off";

/// Tells Turkish, Azerbaijani and their like from text that only has a few such names.
class TurkishTally {
 public:
  void add(std::string_view text);
  bool is_turkish() const { return 10 * theirs_ > others_; }

 private:
  Index theirs_ = 0;  // ı, İ, ğ and Ğ
  Index others_ = 0;  // i and I
};

}  // namespace asr

#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "asr/core/shape.h"
#include "asr/data/options.h"

namespace asr {

/// Converts UTF-8 to code points. Throws on invalid UTF-8.
std::u32string decode_utf8(std::string_view text);
std::string encode_utf8(std::u32string_view text);
std::string to_nfc(std::string_view text);
std::string to_nfkc(std::string_view text);
std::string to_nfkd(std::string_view text);
/// Removes combining marks, so that "é" becomes "e".
std::string without_accents(std::string_view text);

/// True for Chinese and Japanese characters, since those scripts put no spaces between words.
bool is_unspaced(char32_t character);

/// True for a letter, a digit or a combining mark.
bool is_alphanumeric(char32_t character);

/// The columns that a character takes on a screen: 2 for Chinese, Japanese and Korean, and 0 for an accent.
int display_width(char32_t character);

/// Formats a character for messages, such as "'ß' (U+00DF)".
std::string describe_character(char32_t character);

/// Text normalisation rules for transcripts, used in training, scoring and language modelling. A model stores
/// its rules, and docs/data.md describes them.
struct TextRules {
  enum class Case : std::uint8_t { lower, upper, keep };
  enum class Style : std::uint8_t {
    standard,
    turkish,  ///< Turkish casing, in which İ pairs with i, and I with ı.
    off,      ///< No normalisation, except that runs of ASCII white space are collapsed.
  };

  Case letter_case = Case::lower;
  std::string punctuation = "'";  ///< The punctuation marks that normalisation keeps.
  Style style = Style::standard;

  /// Derives rules from a vocabulary: normalised text keeps the letter cases and punctuation marks that
  /// `symbols` has, and loses those that it lacks.
  static TextRules for_symbols(std::span<const char32_t> symbols);

  std::string normalize(std::string_view text) const;
  /// Converts text to the wanted letter case, without any other normalisation.
  std::string in_case(std::string_view text, Case wanted) const;
};

inline TextRules::Style style_of(Normalize choice) {
  return static_cast<TextRules::Style>(std::max(static_cast<int>(choice) - 1, 0));
}

constexpr std::string_view turkish_notice =
    "text: Turkish casing, where I pairs with ı; setting normalize to standard turns it off";

/// Detects Turkish, Azerbaijani and similar languages by letter counts. A few Turkish names in other text are
/// not enough to trigger it.
class TurkishTally {
 public:
  void add(std::string_view text);
  bool is_turkish() const { return 10 * turkish_letters_ > plain_i_letters_; }

 private:
  Index turkish_letters_ = 0;  // Occurrences of ı, İ, ğ and Ğ.
  Index plain_i_letters_ = 0;  // Occurrences of i and I.
};

}  // namespace asr

#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>

#include "asr/core/words.h"
#include "asr/data/text.h"

namespace asr {
namespace {

using Case = TextRules::Case;
using Style = TextRules::Style;

utf8proc_int32_t code(char32_t character) { return static_cast<utf8proc_int32_t>(character); }

bool is_among(char32_t character, std::u32string_view set) {
  return set.find(character) != std::u32string_view::npos;
}

bool is_within(char32_t character, char32_t first, char32_t last) {
  return character >= first && character <= last;
}

// Returns the first letter of the Unicode category: L for letters, M for marks, P for punctuation and so on.
char major_category(char32_t character) {
  if (is_within(character, U'a', U'z')) return 'L';
  return utf8proc_category_string(code(character))[0];
}

bool is_space(char32_t character) {
  return major_category(character) == 'Z' || is_within(character, U'\t', U'\r') || character == 0x85;
}

bool is_joiner(char32_t character) { return character == 0x200C || character == 0x200D; }

bool is_invisible(char32_t character) {
  if (is_within(character, U' ', U'~')) return false;
  const utf8proc_property_t& property = *utf8proc_get_property(code(character));
  return (property.category == UTF8PROC_CATEGORY_CC || property.category == UTF8PROC_CATEGORY_CF ||
          property.ignorable != 0) &&
         !is_space(character) && !is_joiner(character);
}

bool is_apostrophe(char32_t character) {
  return character == U'\'' || character == U'’' || character == U'‘' || character == U'´' ||
         character == U'`';
}

// Symbols that are read aloud, such as % and &, do not count as punctuation, because removing them would
// leave speech without its text.
bool is_punctuation(char32_t character) {
  return (major_category(character) == 'P' && !is_among(character, U"#%&@§")) || is_apostrophe(character);
}

// True for a letter, mark or digit of a script that uses spaces. An apostrophe between two of these is part
// of the word.
bool is_word_character(char32_t character) { return is_alphanumeric(character) && !is_unspaced(character); }

// True for typographic variants of plain characters: ligatures, full-width and half-width forms, and Arabic
// positional forms.
bool is_presentation_form(char32_t character) {
  return is_within(character, 0xFB00, 0xFDFF) || is_within(character, 0xFE30, 0xFFEE);
}

// Converts text to Unicode NFC, removes invisible characters, and replaces presentation forms (except those
// in `kept`) with plain characters.
std::u32string plain_characters(std::string_view text, std::u32string_view kept) {
  std::u32string plain;
  plain.reserve(text.size());
  bool latin = true;
  Index marks = 0;
  for (char32_t character : decode_utf8(text)) {
    latin = latin && character < 0x300;
    if (is_invisible(character)) continue;
    // Longer runs of combining marks are truncated. No script needs so many, and NFC takes quadratic time in
    // their number.
    constexpr int max_marks = 30;
    marks = character >= 0x300 && major_category(character) == 'M' ? marks + 1 : 0;
    if (marks > max_marks) continue;
    if (is_within(character, U'\u2010', U'\u2011') && !is_among(character, kept)) character = U'-';
    if (!is_presentation_form(character) || is_among(character, kept)) {
      plain += character;
      continue;
    }
    std::array<utf8proc_int32_t, 32> parts{};
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(code(character), parts.data(), parts.size(), options, nullptr);
    plain.append(parts.begin(), parts.begin() + std::max<utf8proc_ssize_t>(count, 0));
  }
  return latin ? plain : decode_utf8(to_nfc(encode_utf8(plain)));
}

// True if a combining mark or joiner does not affect the spelling when it follows `word`, and so can be
// dropped.
bool is_redundant(char32_t character, std::u32string_view word) {
  if (character < 0x300) return false;
  const char32_t last = word.empty() ? 0 : static_cast<char32_t>(utf8proc_tolower(code(word.back())));
  // In Cyrillic, an acute accent only marks stress.
  if (character == 0x301) return is_among(last, U"аеёиоуыэюяіїє");
  if (character == 0x307) return last == U'i';  // Many programs lower-case İ to i plus a combining dot.
  // Zero-width joiners change the spelling in Persian, in Marathi's eyelash ra, and in the scripts from
  // Bengali to Sinhala. In Hindi they change only the appearance.
  return is_joiner(character) && !is_within(last, 0x600, 0x6FF) && !is_within(last, 0x980, 0xDFF) &&
         !(character == 0x200D && word.ends_with(U"\u0930\u094D"));
}

void append_in_case(std::u32string& text, char32_t character, Case wanted, Style style) {
  const bool turkish = style == Style::turkish;
  if (wanted == Case::keep) {
    text += character;
  } else if (wanted == Case::lower) {
    text += turkish && character == U'I' ? U'ı' : static_cast<char32_t>(utf8proc_tolower(code(character)));
  } else if (character == U'ß' || character == U'ẞ') {
    text += U"SS";
  } else {
    text += turkish && character == U'i' ? U'İ' : static_cast<char32_t>(utf8proc_toupper(code(character)));
  }
}

// Replaces annotations such as [noise], [door slams] and <unk> with spaces.
void remove_tags(std::u32string& text, std::u32string_view kept) {
  constexpr std::size_t longest_tag = 40;
  for (std::size_t at = text.find_first_of(U"[<"); at != std::u32string::npos;
       at = text.find_first_of(U"[<", at + 1)) {
    const bool square = text[at] == U'[';
    const std::u32string_view inside = std::u32string_view(text).substr(at + 1, longest_tag);
    const std::size_t length = inside.find_first_of(square ? U"[]" : U"<> ");
    if (length == 0 || length == std::u32string_view::npos || inside[length] != (square ? U']' : U'>') ||
        is_among(text[at], kept))
      continue;
    text.replace(at, length + 2, length + 2, U' ');
  }
}

bool is_digit(char32_t character) { return utf8proc_category(code(character)) == UTF8PROC_CATEGORY_ND; }

bool is_hebrew(char32_t character) {
  return is_within(character, 0x5B0, 0x5F2) && major_category(character) != 'P';
}

// Armenian writes its marks of emphasis, exclamation and question over a vowel, inside the word.
bool is_intonation_mark(char32_t character) { return is_among(character, U"\u055B\u055C\u055E\u055F"); }

// If a punctuation mark is part of the spelling of a word or number (as in "3.5"), returns the character to
// keep for it. Otherwise returns 0.
char32_t spelling_mark(char32_t before, char32_t mark, char32_t after) {
  if (is_among(mark, U".,:/\u066B\u066C")) return is_digit(before) && is_digit(after) ? mark : 0;
  if (mark == U'-') return (before == 0 || is_space(before)) && is_digit(after) ? mark : 0;
  // Catalan writes a middle dot inside "l·l".
  if (mark == U'·') return is_among(before, U"lL") && is_among(after, U"lL") ? mark : 0;
  // Hebrew words can contain a geresh, and acronyms a gershayim, which is often typed as a quotation mark.
  if (mark == U'\u05F3') return is_hebrew(before) ? mark : 0;
  return is_among(mark, U"\u05F4\"") && is_hebrew(before) && is_hebrew(after) ? U'\u05F4' : 0;
}

// Builds a normalised sentence one character at a time, with single spaces between its words.
class SentenceBuilder {
 public:
  explicit SentenceBuilder(const TextRules& rules) : rules_(rules) {}

  void add_space() { gap_ = Gap::space; }
  void add_dropped_mark() { gap_ = std::max(gap_, Gap::mark); }
  bool is_inside_word() const {
    return gap_ == Gap::none && !text_.empty() && is_word_character(text_.back());
  }

  void add(char32_t character, bool ends_word) {
    if (is_redundant(character, gap_ == Gap::none ? text_ : std::u32string_view())) return;
    if (character == U'Σ' && rules_.letter_case == Case::lower && ends_word && is_inside_word())
      character = U'ς';
    const bool parted = gap_ == Gap::space || (gap_ == Gap::mark && !text_.empty() &&
                                               !is_unspaced(text_.back()) && !is_unspaced(character));
    if (parted && !text_.empty()) text_ += U' ';
    gap_ = Gap::none;
    append_in_case(text_, character, rules_.letter_case, rules_.style);
  }

  // NFC is applied again, because a change of case can create new composable pairs.
  std::string text() const { return to_nfc(encode_utf8(text_)); }

 private:
  enum class Gap : std::uint8_t { none, mark, space };

  const TextRules& rules_;
  std::u32string text_;
  Gap gap_ = Gap::none;
};

}  // namespace

bool is_unspaced(char32_t character) {
  return is_within(character, 0x3005, 0x312F) || is_within(character, 0x3400, 0x9FFF) ||
         is_within(character, 0xF900, 0xFAFF) || is_within(character, 0x20000, 0x3FFFF);
}

TextRules TextRules::for_symbols(std::span<const char32_t> symbols) {
  const std::u32string_view all(symbols.data(), symbols.size());
  // ß has no capital in common use, so it is no evidence of the vocabulary's case.
  const auto count = [&](utf8proc_category_t category) {
    return std::ranges::count_if(
        all, [=](char32_t symbol) { return symbol != U'ß' && utf8proc_category(code(symbol)) == category; });
  };
  // Vocabularies that were collected from text often have a stray letter or two of the other case.
  const Index upper = count(UTF8PROC_CATEGORY_LU);
  const Index lower = count(UTF8PROC_CATEGORY_LL);
  TextRules rules;
  if (4 * upper > lower) rules.letter_case = 4 * lower > upper ? Case::keep : Case::upper;
  std::u32string marks;
  std::ranges::copy_if(all, std::back_inserter(marks), is_punctuation);
  rules.punctuation = encode_utf8(marks);
  const auto has_any = [&](std::u32string_view letters) {
    return all.find_first_of(letters) != std::u32string_view::npos;
  };
  if (has_any(U"ıİ") && has_any(U"ğĞ")) rules.style = Style::turkish;
  return rules;
}

std::string TextRules::in_case(std::string_view text, Case wanted) const {
  std::u32string changed;
  for (const char32_t character : decode_utf8(text)) append_in_case(changed, character, wanted, style);
  return encode_utf8(changed);
}

std::string TextRules::normalize(std::string_view text) const {
  if (style == Style::off) return fmt::format("{}", fmt::join(words_of(text), " "));
  const std::u32string kept = decode_utf8(punctuation);
  std::u32string characters = plain_characters(text, kept);
  remove_tags(characters, kept);
  SentenceBuilder sentence(*this);
  for (std::size_t at = 0; at < characters.size(); ++at) {
    const char32_t character = characters[at];
    const bool ends_word = !is_word_character(characters[at + 1]);
    if (is_space(character)) {
      sentence.add_space();
    } else if (is_apostrophe(character) && (character == U'\'' || !is_among(character, kept))) {
      // An apostrophe is kept only inside a word. Anywhere else it is a quotation mark.
      if (is_among(U'\'', kept) && sentence.is_inside_word() && !ends_word) sentence.add(U'\'', false);
    } else if (is_punctuation(character) && !is_among(character, kept)) {
      if (const char32_t mark =
              spelling_mark(at > 0 ? characters[at - 1] : 0, character, characters[at + 1])) {
        sentence.add(mark, false);
      } else if (!is_intonation_mark(character)) {
        sentence.add_dropped_mark();
      }
    } else {
      sentence.add(character, ends_word);
    }
  }
  return sentence.text();
}

void TurkishTally::add(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == 'i' || text[at] == 'I') ++plain_i_letters_;
    if (text[at] == '\xC4')
      turkish_letters_ += std::ranges::count(std::array{"ı", "İ", "ğ", "Ğ"}, text.substr(at, 2));
  }
}

bool is_alphanumeric(char32_t character) {
  return std::string_view("LMN").find(major_category(character)) != std::string_view::npos;
}

}  // namespace asr

#include "asr/data/text.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>

#include "asr/core/check.h"

namespace asr {
namespace {

utf8proc_int32_t code(char32_t character) { return static_cast<utf8proc_int32_t>(character); }

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// The first letter of the Unicode category: L for letters, M for marks, P for punctuation and so on.
char major_category(char32_t character) { return utf8proc_category_string(code(character))[0]; }

bool is_space(char32_t character) {
  return major_category(character) == 'Z' || (character >= U'\t' && character <= U'\r') || character == 0x85;
}

// The two joiners stay, because Persian and Indic spelling needs them.
bool is_invisible(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(code(character));
  return (category == UTF8PROC_CATEGORY_CC || category == UTF8PROC_CATEGORY_CF) && character != 0x200C &&
         character != 0x200D;
}

// Some of Unicode's punctuation is read aloud; dropping it would leave speech with no text.
bool is_punctuation(char32_t character) {
  return major_category(character) == 'P' &&
         std::u32string_view(U"#%&@§").find(character) == std::u32string_view::npos;
}

bool is_inside_word(std::u32string_view text, std::size_t at) {
  const auto is_letter = [](char32_t character) {
    return major_category(character) == 'L' || major_category(character) == 'M';
  };
  return at > 0 && at + 1 < text.size() && is_letter(text[at - 1]) && is_letter(text[at + 1]);
}

char32_t in_case(char32_t character, TextRules::Case letter_case) {
  if (letter_case == TextRules::Case::keep) return character;
  return static_cast<char32_t>(letter_case == TextRules::Case::lower ? utf8proc_tolower(code(character))
                                                                     : utf8proc_toupper(code(character)));
}

// What the character at `at` becomes: itself, another, a space, or 0 for nothing.
char32_t translate(std::u32string_view text, std::size_t at, TextRules::Case letter_case,
                   std::u32string_view marks) {
  const auto stays = [&](char32_t mark) { return marks.find(mark) != std::u32string_view::npos; };
  const char32_t character = text[at];
  if (is_space(character)) return U' ';
  if (is_invisible(character)) return 0;
  if (character == U'\'' || (character == U'’' && !stays(character))) {
    return stays(U'\'') && is_inside_word(text, at) ? U'\'' : 0;  // elsewhere it is a quotation mark
  }
  if (!is_punctuation(character) || stays(character)) return in_case(character, letter_case);
  return utf8proc_charwidth(code(character)) == 2 ? 0 : U' ';  // scripts with wide marks have no spaces
}

}  // namespace

std::u32string decode_utf8(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes_of(text), std::ssize(text), &character);
    require(length > 0, "the text is not UTF-8");
    characters += static_cast<char32_t>(character);
    text.remove_prefix(length);
  }
  return characters;
}

std::string encode_utf8(std::u32string_view text) {
  std::string bytes;
  for (const char32_t character : text) {
    std::array<utf8proc_uint8_t, 4> buffer{};
    bytes.append(buffer.begin(), buffer.begin() + utf8proc_encode_char(code(character), buffer.data()));
  }
  return bytes;
}

std::string to_nfc(std::string_view text) {
  if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; })) return std::string(text);
  utf8proc_uint8_t* composed = nullptr;
  const utf8proc_ssize_t length = utf8proc_map(bytes_of(text), std::ssize(text), &composed, UTF8PROC_COMPOSE);
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(composed, std::free);
  require(length >= 0, "the text is not UTF-8");
  return {composed, composed + length};
}

std::string describe_character(char32_t character) {
  return fmt::format("'{}' (U+{:04X})", encode_utf8({&character, 1}), std::uint32_t{character});
}

TextRules TextRules::for_symbols(std::span<const char32_t> symbols) {
  const auto has = [&](utf8proc_category_t category) {
    return std::ranges::any_of(symbols,
                               [=](char32_t symbol) { return utf8proc_category(code(symbol)) == category; });
  };
  TextRules rules;
  if (has(UTF8PROC_CATEGORY_LU)) rules.letter_case = has(UTF8PROC_CATEGORY_LL) ? Case::keep : Case::upper;
  std::u32string marks;
  std::ranges::copy_if(symbols, std::back_inserter(marks), is_punctuation);
  rules.punctuation = encode_utf8(marks);
  return rules;
}

std::string with_case(std::string_view text, TextRules::Case letter_case) {
  std::u32string characters = decode_utf8(text);
  for (char32_t& character : characters) character = in_case(character, letter_case);
  return encode_utf8(characters);
}

std::string TextRules::normalize(std::string_view text) const {
  const std::u32string characters = decode_utf8(to_nfc(text));
  const std::u32string marks = decode_utf8(punctuation);
  std::u32string result;
  for (std::size_t at = 0; at < characters.size(); ++at) {
    const char32_t character = translate(characters, at, letter_case, marks);
    const bool spare_space = character == U' ' && (result.empty() || result.back() == U' ');
    if (character != 0 && !spare_space) result += character;
  }
  if (result.ends_with(U' ')) result.pop_back();
  return to_nfc(encode_utf8(result));  // a change of case can make new pairs composable
}

}  // namespace asr

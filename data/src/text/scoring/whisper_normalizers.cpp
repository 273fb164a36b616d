#include "asr/data/whisper_normalizers.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "asr/data/text.h"
#include "text/scoring/english_numbers.h"

namespace asr {
namespace scoring {
namespace {

struct Expansion {
  TextView from;
  TextView to;
};

// The rows of each table apply in order.
constexpr auto fillers = std::to_array<TextView>({U"uh", U"um", U"mm", U"mmm", U"hmm", U"mhm"});

constexpr auto informal_words = std::to_array<Expansion>({{U"won't", U"will not"},
                                                          {U"can't", U"can not"},
                                                          {U"let's", U"let us"},
                                                          {U"ain't", U"aint"},
                                                          {U"y'all", U"you all"},
                                                          {U"wanna", U"want to"},
                                                          {U"gotta", U"got to"},
                                                          {U"gonna", U"going to"},
                                                          {U"i'ma", U"i am going to"},
                                                          {U"imma", U"i am going to"},
                                                          {U"woulda", U"would have"},
                                                          {U"coulda", U"could have"},
                                                          {U"shoulda", U"should have"},
                                                          {U"ma'am", U"madam"}});

constexpr auto titles =
    std::to_array<Expansion>({{U"ald", U"alderman"},   {U"assoc", U"associate"},    {U"asst", U"assistant"},
                              {U"capt", U"captain"},   {U"col", U"colonel"},        {U"dr", U"doctor"},
                              {U"esq", U"esquire"},    {U"gen", U"general"},        {U"gov", U"governor"},
                              {U"hon", U"honorable"},  {U"jr", U"junior"},          {U"lt", U"lieutenant"},
                              {U"mr", U"mister"},      {U"mrs", U"missus"},         {U"pres", U"president"},
                              {U"prof", U"professor"}, {U"rep", U"representative"}, {U"rev", U"reverend"},
                              {U"sen", U"senator"},    {U"sr", U"senior"},          {U"st", U"saint"}});

constexpr auto contracted_endings = std::to_array<Expansion>({{U"'d been", U" had been"},
                                                              {U"'s been", U" has been"},
                                                              {U"'d gone", U" had gone"},
                                                              {U"'s gone", U" has gone"},
                                                              {U"'d done", U" had done"},
                                                              {U"'s got", U" has got"},
                                                              {U"n't", U" not"},
                                                              {U"'re", U" are"},
                                                              {U"'s", U" is"},
                                                              {U"'d", U" would"},
                                                              {U"'ll", U" will"},
                                                              {U"'t", U" not"},
                                                              {U"'ve", U" have"},
                                                              {U"'m", U" am"}});

// Letters that Unicode does not decompose. Capitals can come from NFKD.
constexpr auto undecomposed_letters = std::to_array<Expansion>({{U"ß", U"ss"},
                                                                {U"æ", U"ae"},
                                                                {U"œ", U"oe"},
                                                                {U"ø", U"o"},
                                                                {U"ðđ", U"d"},
                                                                {U"þÞ", U"th"},
                                                                {U"ł", U"l"},
                                                                {U"Æ", U"AE"},
                                                                {U"Œ", U"OE"},
                                                                {U"Ø", U"O"},
                                                                {U"ÐĐ", U"D"},
                                                                {U"Ł", U"L"}});

// Whether the first character that case conversion does not ignore is a letter with a case.
template <class Characters>
bool leads_to_cased_letter(const Characters& characters) {
  for (const char32_t character : characters) {
    const std::string_view category = category_of(character);
    const bool is_ignored = category == "Mn" || category == "Me" || category == "Cf" || category == "Lm" ||
                            category == "Sk" || is_one_of(character, U"'.:·‘’");
    if (!is_ignored) return category == "Lu" || category == "Ll" || category == "Lt";
  }
  return false;
}

// Unicode's full conversion, which has a final sigma and keeps the dot of İ.
Text in_lower_case(TextView text) {
  Text lower;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == U'İ') {
      lower += U"i\u0307";
    } else if (text[at] == U'Σ' && leads_to_cased_letter(std::views::reverse(text.substr(0, at))) &&
               !leads_to_cased_letter(text.substr(at + 1))) {
      lower += U'ς';
    } else {
      lower += static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(text[at])));
    }
  }
  return lower;
}

// Removes the spans from an opening mark to the next closing one that have at least `shortest` characters.
Text without_spans(TextView text, TextView opening, TextView closing, std::size_t shortest) {
  bool can_close = true;
  return rewrite(text, [&](TextView rest, bool /*in_word*/) -> Replacement {
    if (!can_close || !is_one_of(rest[0], opening)) return {};
    const std::size_t last = rest.find_first_of(closing);
    can_close = last != TextView::npos;
    return {can_close && last + 1 >= shortest ? last + 1 : 0};
  });
}

// The first step of both normalisers. It also truncates runs of combining marks that no script needs, because
// NFKC takes quadratic time in their length.
Text lower_case_without_brackets(std::string_view text) {
  constexpr int max_marks = 30;
  Text characters;
  int marks = 0;
  for (const char32_t character : decode_utf8(text)) {
    marks = category_of(character)[0] == 'M' ? marks + 1 : 0;
    if (marks <= max_marks) characters += character;
  }
  return without_spans(without_spans(in_lower_case(characters), U"<[", U">]", 2), U"(", U")", 3);
}

bool is_mark_or_symbol(char32_t character) {
  const char kind = category_of(character)[0];
  return kind == 'M' || kind == 'S' || kind == 'P';
}

// Replaces `from` where it ends a word, and with `whole` only where it also starts one.
void expand(Text& text, TextView from, TextView to, bool whole) {
  if (text.find(from) == Text::npos) return;
  text = rewrite(text, [&](TextView rest, bool in_word) {
    return (!whole || !in_word) && starts_with_word(rest, from) ? Replacement{from.size(), Text(to)}
                                                                : Replacement();
  });
}

Replacement close_up_apostrophe(TextView rest, bool /*in_word*/) {
  const std::size_t spaces = run_length(rest, is_white_space);
  return {spaces, Text(rest.substr(0, rest.substr(spaces).starts_with(U'\'') ? 0 : spaces))};
}

Replacement drop_thousands_comma(TextView rest, bool /*in_word*/) {
  const bool matches =
      rest.size() > 2 && rest[1] == U',' && is_decimal_digit(rest[0]) && is_decimal_digit(rest[2]);
  return matches ? Replacement{3, {rest[0], rest[2]}} : Replacement();
}

Replacement drop_full_stop(TextView rest, bool /*in_word*/) {
  if (rest[0] != U'.' || (rest.size() > 1 && is_ascii_digit(rest[1]))) return {};
  return {2, Text(U" ").append(rest.substr(1, 1))};
}

// Keeps the symbols that numbers use.
Replacement drop_accent_or_symbol(TextView rest, bool /*in_word*/) {
  if (category_of(rest[0]) == "Mn") return {1};
  if (is_mark_or_symbol(rest[0]) && !is_one_of(rest[0], U".%$¢€£")) return {1, U" "};
  if (rest[0] < 0x80) return {};
  for (const auto& [letters, plain] : undecomposed_letters) {
    if (is_one_of(rest[0], letters)) return {1, Text(plain)};
  }
  return {};
}

Replacement drop_stray_prefix(TextView rest, bool /*in_word*/) {
  const bool matches = rest.size() > 1 && is_one_of(rest[0], U".$¢€£") && !is_ascii_digit(rest[1]);
  return matches ? Replacement{2, {U' ', rest[1]}} : Replacement();
}

Replacement drop_stray_percent(TextView rest, bool /*in_word*/) {
  const bool matches = rest.size() > 1 && rest[1] == U'%' && !is_ascii_digit(rest[0]);
  return matches ? Replacement{2, {rest[0], U' '}} : Replacement();
}

std::string respelt(TextView text, const SpellingTable& spellings) {
  std::string words;
  for (const TextView characters : split_at_spaces(text)) {
    const std::string word = encode_utf8(characters);
    const auto found = spellings.find(word);
    words.append(words.empty() ? "" : " ").append(found == spellings.end() ? word : found->second);
  }
  return words;
}

std::string with_single_spaces(TextView text) { return respelt(text, {}); }

Text with_words_in_full(Text text) {
  for (const TextView filler : fillers) expand(text, filler, U"", true);
  text = rewrite(text, &close_up_apostrophe);
  for (const auto& [from, to] : informal_words) expand(text, from, to, true);
  for (const auto& [from, to] : titles) expand(text, from, Text(to) + U' ', true);
  for (const auto& [from, to] : contracted_endings) expand(text, from, to, false);
  return text;
}

Text without_symbols(Text text) {
  for (const auto rule : {drop_thousands_comma, drop_full_stop}) text = rewrite(text, rule);
  return rewrite(decode_utf8(to_nfkd(encode_utf8(text))), &drop_accent_or_symbol);
}

}  // namespace
}  // namespace scoring

std::string normalize_basic(std::string_view text) {
  std::u32string characters = decode_utf8(to_nfkc(encode_utf8(scoring::lower_case_without_brackets(text))));
  std::ranges::replace_if(characters, scoring::is_mark_or_symbol, U' ');
  return scoring::with_single_spaces(scoring::in_lower_case(characters));
}

std::string normalize_english(std::string_view text, const SpellingTable& spellings) {
  using namespace scoring;
  const Text words = without_symbols(with_words_in_full(lower_case_without_brackets(text)));
  Text result = decode_utf8(respelt(with_numbers_in_digits(words), spellings));
  for (const auto rule : {drop_stray_prefix, drop_stray_percent}) result = rewrite(result, rule);
  return with_single_spaces(result);
}

}  // namespace asr

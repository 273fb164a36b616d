#include "subtitles/fragments.h"

#include <algorithm>

#include "asr/data/text.h"
#include "asr/inference/escaping.h"

namespace asr {
namespace {

constexpr std::u32string_view sentence_marks = U".?!…。．｡？！؟۔।";
constexpr std::u32string_view clause_marks = U",;:–—，、､；：،؛";
constexpr std::u32string_view closing_brackets = U")]}»”’）］｝〉》」』】〕〗｣";
constexpr std::u32string_view opening_marks = U"([{«“‘„¿¡（［｛〈《「『【〔〖｢$£¥￥";
// Japanese typesetting (kinsoku) starts no line with a small kana, or a mark of length or repetition.
constexpr std::u32string_view dependent_characters =
    U"ぁぃぅぇぉっゃゅょゎゕゖァィゥェォッャュョヮヵヶーゝゞヽヾ々〻・〜～‥%％";

// These lists are English, but for some titles. Other languages break by punctuation and pauses.
constexpr std::string_view titles_with_stops = " mr. mrs. ms. dr. prof. st. mt. vs. hr. sr. sra. mme. nr. ";
constexpr std::string_view clause_openers =
    " and but or so because although though while when where which who that if unless until ";
constexpr std::string_view words_bound_to_next =
    " a an the of to in on at for from with by into my your our their its and but or i ";

bool is_in(char32_t character, std::u32string_view set) {
  return set.find(character) != std::u32string_view::npos;
}

bool is_listed(std::string_view word, std::string_view list) {
  return list.find(" " + TextRules().in_case(word, TextRules::Case::lower) + " ") != std::string_view::npos;
}

bool is_closing_mark(char32_t character) {
  return is_in(character, sentence_marks) || is_in(character, clause_marks) ||
         is_in(character, closing_brackets);
}

bool cannot_start_line(char32_t character) {
  return display_width(character) == 0 || is_closing_mark(character) ||
         is_in(character, dependent_characters);
}

bool cannot_end_line(char32_t character) { return is_in(character, opening_marks); }

// Korean is wide too, but has spaces between its words.
bool is_chinese_or_japanese(char32_t character) {
  return is_unspaced(character) || is_in(character, U"、。，！？：；（）") ||
         (character >= 0xFF61 && character <= 0xFF9F);
}

bool can_break_inside_word(char32_t before, char32_t after) {
  return (is_chinese_or_japanese(before) || is_chinese_or_japanese(after)) && !cannot_end_line(before) &&
         !cannot_start_line(after) && !is_in(after, U"\"'") && before != U' ' && after != U' ';
}

// Without times of their own, a word's characters share its time equally.
Word::Interval time_of_character(const Word& word, std::size_t index, std::size_t count) {
  const double seconds = std::max(word.end - word.start, 0.0);
  const double step = seconds / static_cast<double>(count);
  const Word::Interval own =
      word.character_times.size() == count
          ? word.character_times[index]
          : Word::Interval{step * static_cast<double>(index), step * static_cast<double>(index + 1)};
  return {word.start + std::clamp(own.start, 0.0, seconds), word.start + std::clamp(own.end, 0.0, seconds)};
}

// A word may be a whole Chinese or Japanese sentence.
void append_fragments(const Word& word, std::vector<Fragment>& fragments) {
  const std::u32string text = decode_utf8(printable(word.text));
  for (std::size_t first = 0, end = 1; first < text.size(); first = end++) {
    while (end < text.size() && !can_break_inside_word(text[end - 1], text[end])) ++end;
    // A model may output a punctuation mark anywhere in a pause, so only what is spoken sets the times.
    std::size_t opening = first;
    std::size_t closing = end - 1;
    while (opening < closing && cannot_end_line(text[opening])) ++opening;
    while (closing > opening && is_closing_mark(text[closing])) --closing;
    fragments.push_back(
        {.text = encode_utf8(std::u32string_view(text).substr(first, end - first)),
         .start = first == 0 ? word.start : time_of_character(word, opening, text.size()).start,
         .end = end == text.size() ? word.end : time_of_character(word, closing, text.size()).end,
         .follows_space = first == 0});
  }
}

// Punctuation may be set off by a space, as in French, and still stays with its word.
std::vector<Fragment> with_punctuation_attached(std::vector<Fragment> loose) {
  constexpr std::size_t longest_bytes = 40;  // A model that repeats a mark must still get line breaks.
  constexpr double longest_pause = 3;
  std::vector<Fragment> joined;
  for (Fragment& fragment : loose) {
    const std::u32string text = decode_utf8(fragment.text);
    const bool closes =
        std::ranges::all_of(text, cannot_start_line) || (text[0] >= 0x3000 && cannot_start_line(text[0]));
    if (joined.empty() || joined.back().text.size() > longest_bytes ||
        fragment.start - joined.back().end > longest_pause ||
        !(closes || std::ranges::all_of(decode_utf8(joined.back().text), cannot_end_line))) {
      joined.push_back(std::move(fragment));
      continue;
    }
    joined.back().text.append(fragment.follows_space ? " " : "").append(fragment.text);
    joined.back().end = std::max(joined.back().end, fragment.end);
  }
  return joined;
}

bool has_letter_of_other_case(std::string_view text, TextRules::Case letter_case) {
  return TextRules().in_case(text, letter_case) != text;
}

// A full stop may also end an abbreviation, an initial or, as in German, an ordinal number.
Boundary after_full_stop(const std::string& word, const std::string& next, bool has_capitals) {
  const std::u32string stem = decode_utf8(word.substr(0, word.rfind('.')));
  const bool is_initial =
      stem.size() == 1 && stem != U"I" && has_letter_of_other_case(word, TextRules::Case::lower);
  if (is_listed(word, titles_with_stops)) return Boundary::bound;
  if (is_initial || (stem.size() > 2 && stem[1] == U'.')) return Boundary::word;
  const bool may_be_ordinal =
      !stem.empty() && stem.size() <= 2 && stem.find_first_not_of(U"0123456789") == std::u32string::npos;
  const bool goes_on = has_capitals && has_letter_of_other_case(encode_utf8(decode_utf8(next).substr(0, 1)),
                                                                TextRules::Case::upper);
  return may_be_ordinal || goes_on ? Boundary::phrase : Boundary::sentence;
}

// A Japanese phrase is a word, in any script, followed by its ending and particles in hiragana.
Boundary between_characters(char32_t before, char32_t after) {
  const auto is_hiragana = [](char32_t character) { return character >= U'ぁ' && character <= U'ゟ'; };
  const auto is_katakana = [](char32_t character) { return character >= U'ァ' && character <= U'ヿ'; };
  if (before == U'を' || (is_hiragana(before) && !is_hiragana(after))) return Boundary::phrase;
  const bool is_inside_word = is_hiragana(after) || (is_katakana(before) && is_katakana(after));
  return is_inside_word || !is_unspaced(before) ? Boundary::bound : Boundary::word;
}

Boundary boundary_by_text(const Fragment& own, const Fragment& next, bool has_capitals) {
  std::u32string text = decode_utf8(own.text);
  while (text.size() > 1 && (is_in(text.back(), closing_brackets) || is_in(text.back(), U"\"'“« ")))
    text.pop_back();
  if (text.back() == U'.') return after_full_stop(own.text, next.text, has_capitals);
  if (is_in(text.back(), sentence_marks)) return Boundary::sentence;
  if (is_in(text.back(), clause_marks)) return Boundary::clause;
  if (!next.follows_space) return between_characters(text.back(), decode_utf8(next.text)[0]);
  if (is_listed(own.text, words_bound_to_next)) return Boundary::bound;
  return is_unspaced(text.back()) || is_listed(next.text, clause_openers) ? Boundary::phrase : Boundary::word;
}

// In text without punctuation, a pause is the only sign that a sentence has ended.
Boundary boundary_by_pause(double seconds, bool may_end_sentence) {
  if (seconds >= (may_end_sentence ? 0.8 : 1.5)) return Boundary::silence;
  if (seconds >= 0.6) return Boundary::clause;
  return seconds >= 0.3 ? Boundary::phrase : Boundary::bound;
}

}  // namespace

int columns_of(std::string_view text) {
  int columns = 0;
  for (const char32_t character : decode_utf8(text)) columns += display_width(character);
  return columns;
}

std::vector<Fragment> fragments_of(std::span<const Word> words) {
  std::vector<Fragment> fragments;
  bool has_capitals = false;
  bool has_sentences = false;
  for (const Word& word : words) append_fragments(word, fragments);
  fragments = with_punctuation_attached(std::move(fragments));
  for (Fragment& fragment : fragments) {
    fragment.columns = columns_of(fragment.text);
    has_capitals = has_capitals || has_letter_of_other_case(fragment.text, TextRules::Case::lower);
    has_sentences =
        has_sentences || decode_utf8(fragment.text).find_first_of(sentence_marks) != std::u32string::npos;
  }
  for (std::size_t i = 0; i + 1 < fragments.size(); ++i) {
    const Boundary written = boundary_by_text(fragments[i], fragments[i + 1], has_capitals);
    const double pause = fragments[i + 1].start - fragments[i].end;
    fragments[i].after =
        std::min(written, boundary_by_pause(pause, !has_sentences || written == Boundary::sentence));
  }
  if (!fragments.empty()) fragments.back().after = Boundary::silence;
  return fragments;
}

}  // namespace asr

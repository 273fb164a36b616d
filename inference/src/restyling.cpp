#include "asr/inference/restyling.h"

#include <algorithm>
#include <vector>

#include "asr/core/words.h"
#include "asr/data/text.h"
#include "asr/decoder/error_rate.h"

namespace asr {
namespace {

constexpr std::u32string_view sentence_ends = U".?!…。？！؟।۔";
constexpr std::u32string_view clause_ends = U",;:，、；：،";

// A word, or a character of an unspaced script, with what surrounds it.
struct StyledWord {
  std::u32string before;  // Spaces, hyphens, quotes and other marks that are not in the last word's `ending`.
  std::string letters;
  std::u32string ending;  // The marks that end a sentence or a clause after it.

  bool ends_sentence() const { return ending.find_first_of(sentence_ends) != std::u32string::npos; }
};

std::string lowered(std::string_view text) { return TextRules().in_case(text, TextRules::Case::lower); }
std::string raised(std::string_view text) { return TextRules().in_case(text, TextRules::Case::upper); }

bool starts_with_capital(std::string_view word) {
  const std::string_view first = characters_of(word).at(0);
  return lowered(first) != first;
}

// A guess, for a word such as "Mr." where the user has written another.
bool may_be_abbreviation(const StyledWord& word) {
  return word.ending == U"." && starts_with_capital(word.letters) && characters_of(word.letters).size() <= 3;
}

// An apostrophe between letters is part of the word, and so is the point or comma in a number.
std::size_t word_length(std::u32string_view text) {
  if (is_unspaced(text[0])) return 1;
  const auto is_letter = [&](std::size_t at) {
    return at < text.size() && is_alphanumeric(text[at]) && !is_unspaced(text[at]);
  };
  const auto is_figure = [&](std::size_t at) { return text[at] >= U'0' && text[at] <= U'9'; };
  const auto joins = [&](std::size_t at) {
    return is_letter(at + 1) && (text[at] == U'\'' || text[at] == U'’' ||
                                 (text[at] != U' ' && is_figure(at - 1) && is_figure(at + 1)));
  };
  std::size_t length = 1;
  while (is_letter(length) || joins(length)) ++length;
  return length;
}

struct StyledText {
  explicit StyledText(std::string_view text) {
    const std::u32string characters = decode_utf8(text);
    for (std::u32string_view rest = characters; !rest.empty();) {
      const char32_t next = rest[0];
      const std::size_t length = is_alphanumeric(next) ? word_length(rest) : 1;
      const bool is_ending = sentence_ends.find(next) != std::u32string_view::npos ||
                             clause_ends.find(next) != std::u32string_view::npos;
      // French has a space before some marks.
      const bool follows_word =
          tail.find(U' ') == std::u32string::npos || (tail == U" " && (rest.size() == 1 || rest[1] == U' '));
      if (is_alphanumeric(next)) {
        words.push_back({std::exchange(tail, {}), encode_utf8(rest.substr(0, length))});
      } else if (is_ending && !words.empty() && follows_word) {
        words.back().ending += std::exchange(tail, {}) + next;
      } else {
        tail += next;
      }
      rest.remove_prefix(length);
    }
  }

  std::string in_lower_case(std::string_view separator) const {
    std::string joined;
    for (const StyledWord& word : words) joined.append(lowered(word.letters)).append(separator);
    return joined;
  }
  bool has_endings() const {
    return std::ranges::any_of(words, [](const StyledWord& word) { return !word.ending.empty(); });
  }
  std::string text() const {
    std::string joined;
    for (const StyledWord& word : words)
      joined.append(encode_utf8(word.before)).append(word.letters).append(encode_utf8(word.ending));
    return joined + encode_utf8(tail);
  }

  std::vector<StyledWord> words;
  std::u32string tail;
};

bool has_one_case(std::string_view text) { return lowered(text) == text || raised(text) == text; }

// Returns the draft's word that is aligned with each word of the text, or null where there is none.
std::vector<const StyledWord*> counterparts(const StyledText& text, const StyledText& draft) {
  std::vector<const StyledWord*> found;
  auto next = draft.words.begin();
  for (const auto& [own, heard] : paired_words(text.in_lower_case(" "), draft.in_lower_case(" "))) {
    if (!own.empty()) found.push_back(heard.empty() ? nullptr : &*next);
    if (!heard.empty()) ++next;
  }
  return found;
}

// Quotes and brackets come in pairs, which misrecognised words would break.
std::u32string without_brackets(std::u32string marks) {
  std::erase_if(marks, [](char32_t mark) {
    return sentence_ends.find(mark) == std::u32string_view::npos &&
           clause_ends.find(mark) == std::u32string_view::npos;
  });
  return marks;
}

void carry_punctuation(StyledText& text, std::span<const StyledWord* const> heard) {
  for (std::size_t i = 0; i < heard.size(); ++i) {
    if (heard[i] == nullptr) continue;
    StyledWord& word = text.words[i];
    const bool agrees = lowered(word.letters) == lowered(heard[i]->letters);
    const bool is_followed_closely =
        i + 1 < heard.size() && !text.words[i + 1].before.empty() && text.words[i + 1].before[0] != U' ';
    if (!is_followed_closely && (agrees || !may_be_abbreviation(*heard[i])))
      word.ending = without_brackets(heard[i]->ending);
    if (heard[i]->before.ends_with(U'¿') || heard[i]->before.ends_with(U'¡'))
      word.before += heard[i]->before.back();
  }
}

template <class Key>
Key commonest(const std::map<Key, Index>& counts) {
  return counts.empty()
             ? Key()
             : std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; })->first;
}

}  // namespace

double letter_mismatch(std::string_view first, std::string_view second) {
  const std::string ours = StyledText(first).in_lower_case("");
  const std::string theirs = StyledText(second).in_lower_case("");
  ErrorRates errors;
  errors.add(ours, theirs);
  const auto longest = std::max<std::size_t>({characters_of(ours).size(), characters_of(theirs).size(), 1});
  return static_cast<double>(errors.characters.edits) / static_cast<double>(longest);
}

Restyler::Lacks Restyler::lacks(std::string_view text) {
  return {has_one_case(text) && lowered(text) != raised(text), !StyledText(text).has_endings()};
}

std::string Restyler::in_lower_case(std::string_view word) const {
  std::u32string lower = decode_utf8(rules_.in_case(word, TextRules::Case::lower));
  if (lower.size() > 1 && word.ends_with("Σ")) lower.back() = U'ς';
  return encode_utf8(lower);
}

std::string Restyler::capitalised(std::string_view word) const {
  const std::string_view first = characters_of(word).at(0);
  return rules_.in_case(first, TextRules::Case::upper).append(word.substr(first.size()));
}

void Restyler::learn_from(std::string_view draft) {
  const std::vector<StyledWord> words = StyledText(draft).words;
  if (words.empty()) return;
  capitalised_lead_ += starts_with_capital(words[0].letters) ? 1 : -1;
  ++drafts_;
  if (!words.back().ending.empty()) {
    ++ended_drafts_;
    ++endings_[encode_utf8(without_brackets(words.back().ending))];
  }
  for (std::size_t i = 1; i < words.size(); ++i) {
    if (!words[i - 1].ends_sentence()) ++forms_[in_lower_case(words[i].letters)][words[i].letters];
  }
}

std::string Restyler::usual_form(const std::string& lower_case_word) const {
  const auto found = forms_.find(lower_case_word);
  return found == forms_.end() ? std::string() : commonest(found->second);
}

std::string Restyler::restyle(std::string_view text, std::string_view draft, Lacks wanted) const {
  constexpr double unrelated = 0.7;
  StyledText styled(text);
  if (styled.words.empty()) return std::string(text);
  const StyledText model(letter_mismatch(text, draft) < unrelated ? draft : "");
  const std::vector<const StyledWord*> heard = counterparts(styled, model);
  if (wanted.punctuation) {
    carry_punctuation(styled, heard);
    // The last mark goes after any symbol, as in "50%.".
    styled.words.back().ending.clear();
    const std::u32string own = model.words.empty() ? U"" : without_brackets(model.words.back().ending);
    // A model leaves out the last mark where it is unsure. Trained on that, it would leave out more.
    const bool usually_ends = 4 * ended_drafts_ >= drafts_;
    styled.tail += own.empty() && usually_ends ? decode_utf8(commonest(endings_)) : own;
  }
  if (!wanted.letter_case) return styled.text();

  bool starts_sentence =
      model.words.empty() ? capitalised_lead_ > 0 : starts_with_capital(model.words[0].letters);
  for (std::size_t i = 0; i < heard.size(); ++i) {
    std::string& word = styled.words[i].letters;
    word = in_lower_case(word);
    // A capital that only starts one of the draft's sentences says nothing about the word.
    const bool is_inside = heard[i] != nullptr && heard[i] != model.words.data() &&
                           (!(heard[i] - 1)->ends_sentence() || may_be_abbreviation(*(heard[i] - 1)));
    const bool agrees = heard[i] != nullptr && in_lower_case(heard[i]->letters) == word;
    if (agrees && (is_inside || starts_sentence)) {
      word = heard[i]->letters;
    } else if (const std::string usual = usual_form(word); !usual.empty()) {
      word = usual;
    } else if (is_inside && starts_with_capital(heard[i]->letters) &&
               letter_mismatch(word, heard[i]->letters) < 0.5) {
      word = capitalised(word);
    }
    if (starts_sentence && !agrees) word = capitalised(word);
    starts_sentence = styled.words[i].ends_sentence();
  }
  return styled.text();
}

}  // namespace asr

#include "text/scoring/english_numbers.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include "text/scoring/numeral.h"

namespace asr::scoring {
namespace {

// What a word does in a spoken number.
struct NumberWord {
  enum class Kind : std::uint8_t {
    other,
    zero,
    units,  // from "one" to "nineteen"
    tens,
    scale,  // `value` is its number of zeros
    sign,
    currency,
    per,
    percent,
    conjunction,
    repeat,  // "double" and "triple"
    point,
  };

  Kind kind = Kind::other;
  int value = 0;
  // The symbol of a sign or a currency, or the ending of a plural or an ordinal, such as "th".
  TextView mark;

  bool is_plain(Kind wanted) const { return kind == wanted && mark.empty(); }
  bool is_digit_name() const { return kind == Kind::zero || is_plain(Kind::units); }
  bool can_follow_point() const { return is_digit_name() || is_plain(Kind::tens); }
};

using Kind = NumberWord::Kind;
using NumberWords = std::map<Text, NumberWord, std::less<>>;

NumberWords list_number_words() {
  NumberWords words{{U"zeroth", {Kind::units, 0, U"th"}},
                    {U"first", {Kind::units, 1, U"st"}},
                    {U"second", {Kind::units, 2, U"nd"}},
                    {U"third", {Kind::units, 3, U"rd"}},
                    {U"fifth", {Kind::units, 5, U"th"}},
                    {U"eighth", {Kind::units, 8, U"th"}},
                    {U"twelfth", {Kind::units, 12, U"th"}},
                    {U"per", {Kind::per}},
                    {U"percent", {Kind::percent}},
                    {U"and", {Kind::conjunction}},
                    {U"double", {Kind::repeat, 2}},
                    {U"triple", {Kind::repeat, 3}},
                    {U"point", {Kind::point}}};
  const auto add = [&](TextView names, const NumberWord& word) {
    for (const TextView name : split_at_spaces(names)) words.emplace(name, word);
  };
  add(U"zero oh o", {Kind::zero});
  add(U"plus positive", {Kind::sign, 0, U"+"});
  add(U"minus negative", {Kind::sign, 0, U"-"});
  add(U"dollar dollars", {Kind::currency, 0, U"$"});
  add(U"cent cents", {Kind::currency, 0, U"¢"});
  add(U"euro euros", {Kind::currency, 0, U"€"});
  add(U"pound pounds", {Kind::currency, 0, U"£"});

  int value = 0;
  for (const TextView name :
       split_at_spaces(U"one two three four five six seven eight nine ten eleven twelve "
                       U"thirteen fourteen fifteen sixteen seventeen eighteen nineteen")) {
    add(name, {Kind::units, ++value});
    add(Text(name) + (value == 6 ? U"es" : U"s"), {Kind::units, value, U"s"});
    const bool is_regular = value > 3 && value != 5 && value != 8 && value != 12;
    if (is_regular) add(Text(name) + U"th", {Kind::units, value, U"th"});
  }
  value = 10;
  for (const TextView stem : split_at_spaces(U"twent thirt fort fift sixt sevent eight ninet")) {
    value += 10;
    add(Text(stem) + U"y", {Kind::tens, value});
    add(Text(stem) + U"ies", {Kind::tens, value, U"s"});
    add(Text(stem) + U"ieth", {Kind::tens, value, U"th"});
  }
  value = 0;
  for (const TextView name :
       split_at_spaces(U"hundred thousand million billion trillion quadrillion quintillion "
                       U"sextillion septillion octillion nonillion decillion")) {
    for (const TextView ending : {U"", U"s", U"th"})
      add(Text(name).append(ending), {Kind::scale, std::max(value, 2), ending});
    value += 3;
  }
  return words;
}

NumberWord meaning_of(TextView word) {
  static const NumberWords words = list_number_words();
  const auto found = words.find(word);
  return found == words.end() ? NumberWord() : found->second;
}

// Reads words in order, and writes each number once a word ends it.
class NumberReader {
 public:
  Text read(const std::vector<TextView>& words) && {
    for (std::size_t i = 0; i < words.size(); ++i) {
      before_ = i > 0 ? meaning_of(words[i - 1]) : NumberWord();
      next_word_ = i + 1 < words.size() ? words[i + 1] : TextView();
      if (!std::exchange(has_used_next_, false) && !take_digits(words[i])) take_word(words[i]);
    }
    end_number();
    return std::move(written_);
  }

 private:
  void write(TextView word) {
    written_.append(written_.empty() ? U"" : U" ").append(std::exchange(prefix_, {})).append(word);
  }
  void end_number(TextView ending = {}) {
    if (!number_.empty()) write(Text(std::exchange(number_, {}).text()).append(ending));
  }

  bool take_digits(TextView word) {
    const TextView currency = word.substr(0, is_one_of(word[0], U"$¢€£") ? 1 : 0);
    const std::optional<Numeral> parsed = Numeral::parse(word.substr(currency.size()));
    if (!parsed) return false;
    if (number_.text().ends_with(U'.')) {
      number_.append(word);
      return true;
    }
    end_number();
    if (!currency.empty()) prefix_ = currency;
    number_ = *parsed;
    return true;
  }

  void take_word(TextView word) {
    const NumberWord meaning = meaning_of(word);
    if (take_value(meaning) || take_unit(meaning) || take_link(meaning)) return;
    end_number();
    write(word);
  }

  bool take_value(const NumberWord& word) {
    if (word.kind == Kind::zero) {
      number_.append(U"0");
    } else if (word.kind == Kind::units || word.kind == Kind::tens) {
      number_.add_small(word.value, before_.is_plain(Kind::tens), before_.is_plain(Kind::units));
    } else if (word.kind != Kind::scale) {
      return false;
    } else if (!number_.scale(word.value)) {
      end_number();
      number_.scale(word.value);
    }
    if (!word.mark.empty()) end_number(word.mark);
    return true;
  }

  // Takes a word that counts only after a number.
  bool take_unit(const NumberWord& word) {
    if (number_.empty()) return false;
    if (word.kind == Kind::currency) {
      prefix_ = word.mark;
      end_number();
      return true;
    }
    has_used_next_ = word.kind == Kind::per && next_word_ == U"cent";
    if (word.kind != Kind::percent && !has_used_next_) return false;
    end_number(U"%");
    return true;
  }

  // Takes a word that counts only before a part of a number.
  bool take_link(const NumberWord& word) {
    const NumberWord next = meaning_of(next_word_);
    const bool precedes_digits = Numeral::parse(next_word_).has_value();
    if (next.kind == Kind::other && !precedes_digits) return false;
    switch (word.kind) {
      case Kind::sign:
        end_number();
        prefix_ = word.mark;
        return true;
      case Kind::conjunction: return before_.is_plain(Kind::scale);
      case Kind::repeat:
        has_used_next_ = next.is_digit_name();
        for (int i = 0; has_used_next_ && i < word.value; ++i) number_.append(figures_of(next.value));
        return has_used_next_;
      case Kind::point:
        if (precedes_digits || next.can_follow_point()) number_.append(U".");
        return true;
      default: return false;
    }
  }

  Text written_;
  Numeral number_;
  TextView prefix_;  // A sign or a currency symbol, for whatever is written next.
  NumberWord before_;
  TextView next_word_;
  bool has_used_next_ = false;
};

// The length of "and a half" at the start of the text, with any spacing, or 0.
std::size_t length_of_half(TextView text) {
  std::size_t at = 0;
  for (const TextView word : {U"and", U"a"}) {
    if (!text.substr(at).starts_with(word)) return 0;
    const std::size_t spaces = run_length(text.substr(at + word.size()), is_white_space);
    if (spaces == 0) return 0;
    at += word.size() + spaces;
  }
  return starts_with_word(text.substr(at), U"half") ? at + 4 : 0;
}

// "And a half" is a decimal after a number, and is dropped if no word comes before it.
Text with_halves_as_decimals(TextView text) {
  std::size_t from = 0;
  return rewrite(text, [&](TextView rest, bool in_word) -> Replacement {
    const std::size_t length = in_word ? 0 : length_of_half(rest);
    if (length == 0) return {};
    const std::size_t at = text.size() - rest.size();
    const std::vector<TextView> before = split_at_spaces(text.substr(from, at - from));
    from = at + length;
    if (before.empty()) return {length, U" "};
    const NumberWord last = meaning_of(before.back());
    return {length,
            last.can_follow_point() || last.is_plain(Kind::scale) ? U" point five " : U" and a half "};
  });
}

Replacement part_letter_from_digit(TextView rest, bool /*in_word*/) {
  const auto is_letter = [](char32_t character) { return character >= U'a' && character <= U'z'; };
  if (rest.size() < 2) return {};
  const bool meet =
      (is_letter(rest[0]) && is_ascii_digit(rest[1])) || (is_ascii_digit(rest[0]) && is_letter(rest[1]));
  return meet ? Replacement{1, {rest[0], U' '}} : Replacement();
}

Replacement join_digit_to_ending(TextView rest, bool /*in_word*/) {
  if (!is_ascii_digit(rest[0])) return {};
  const std::size_t length = 1 + run_length(rest.substr(1), is_white_space);
  for (const TextView ending : {U"s", U"st", U"nd", U"rd", U"th"}) {
    if (starts_with_word(rest.substr(length), ending)) return {length, {rest[0]}};
  }
  return {};
}

// The one or two digits that start the text and end a word. Empty if there are none.
TextView cents_at(TextView text) {
  const TextView digits = text.substr(0, run_length(text, is_ascii_digit));
  return digits.size() <= 2 && starts_with_word(text, digits) ? digits : TextView();
}

// "$2 and ¢7" becomes "$2.07".
Replacement join_cents_to_amount(TextView rest, bool /*in_word*/) {
  if (!is_one_of(rest[0], U"$€£")) return {};
  const TextView amount = rest.substr(0, 1 + run_length(rest.substr(1), is_ascii_digit));
  for (const TextView link : {U" ¢", U" and ¢"}) {
    if (amount.size() == 1 || !rest.substr(amount.size()).starts_with(link)) continue;
    const TextView cents = cents_at(rest.substr(amount.size() + link.size()));
    if (cents.empty()) continue;
    return {amount.size() + link.size() + cents.size(),
            Text(amount).append(cents.size() == 1 ? U".0" : U".").append(cents)};
  }
  return {};
}

// "$0.07" becomes "¢7". Any character counts as the point.
Replacement shorten_to_cents(TextView rest, bool /*in_word*/) {
  if (rest.size() < 4 || !is_one_of(rest[0], U"$€£") || rest[1] != U'0') return {};
  const TextView cents = cents_at(rest.substr(3));
  if (cents.empty()) return {};
  return {3 + cents.size(), Text(U"¢").append(cents.substr(cents.size() == 2 && cents[0] == U'0' ? 1 : 0))};
}

Replacement spell_out_one(TextView rest, bool in_word) {
  const bool matches = !in_word && (starts_with_word(rest, U"1") || starts_with_word(rest, U"1s"));
  return matches ? Replacement{1, U"one"} : Replacement();
}

}  // namespace

Text with_numbers_in_digits(TextView text) {
  Text spoken = with_halves_as_decimals(text);
  for (const auto rule : {part_letter_from_digit, join_digit_to_ending}) spoken = rewrite(spoken, rule);
  Text written = NumberReader().read(split_at_spaces(spoken));
  for (const auto rule : {join_cents_to_amount, shorten_to_cents, spell_out_one})
    written = rewrite(written, rule);
  return written;
}

}  // namespace asr::scoring

#include "text/scoring/numeral.h"

#include <algorithm>

namespace asr::scoring {
namespace {

// Unicode encodes each script's digits in a row, from 0 to 9.
char32_t as_ascii_digit(char32_t digit) {
  char32_t zero = digit;
  while (is_decimal_digit(zero - 1)) --zero;
  return U'0' + ((digit - zero) % 10);
}

Text without_leading_zeros(TextView digits) {
  const std::size_t first = digits.find_first_not_of(U'0');
  return first == TextView::npos ? U"0" : Text(digits.substr(first));
}

// Multiplies a decimal such as "2.5", ".5" or "2." by a power of ten. Returns nothing if it is no decimal, or
// if the product has a fraction.
std::optional<Text> whole_product(TextView decimal, std::size_t zeros) {
  const std::size_t point = std::min(decimal.find(U'.'), decimal.size());
  Text digits = Text(decimal).erase(point, 1);
  if (digits.empty() || !std::ranges::all_of(digits, is_decimal_digit)) return std::nullopt;
  std::ranges::transform(digits, digits.begin(), as_ascii_digit);
  if (digits.find_first_not_of(U'0', point + zeros) != Text::npos) return std::nullopt;
  digits.resize(point + zeros, U'0');
  return without_leading_zeros(digits);
}

Text sum_of(TextView first, TextView second) {
  Text sum;
  char32_t carry = 0;
  for (std::size_t place = 1; place <= std::max(first.size(), second.size()) + 1; ++place) {
    for (const TextView term : {first, second})
      carry += place <= term.size() ? term[term.size() - place] - U'0' : 0;
    sum += static_cast<char32_t>(U'0' + (carry % 10));
    carry /= 10;
  }
  std::ranges::reverse(sum);
  return without_leading_zeros(sum);
}

}  // namespace

Text figures_of(int value) {
  const std::string digits = std::to_string(value);
  return {digits.begin(), digits.end()};
}

std::optional<Numeral> Numeral::parse(TextView word) {
  const std::size_t whole = run_length(word, is_decimal_digit);
  const TextView rest = word.substr(whole);
  const bool is_fraction =
      rest.size() > 1 && rest[0] == U'.' && std::ranges::all_of(rest.substr(1), is_decimal_digit);
  if (whole == 0 || (!rest.empty() && !is_fraction)) return std::nullopt;
  const std::optional<Text> quantity = whole_product(word, 0);
  Numeral numeral;
  numeral.figures_ = quantity.value_or(Text(word));
  numeral.is_quantity_ = quantity.has_value();
  return numeral;
}

void Numeral::append(TextView figures) {
  if (is_quantity_ && figures_ == U"0") figures_.clear();
  figures_ += figures;
  is_quantity_ = false;
}

void Numeral::add_small(int value, bool after_tens, bool after_units) {
  const Text digits = figures_of(value);
  const bool has_room = figures_ == U"0" || figures_.ends_with(Text(digits.size(), U'0'));
  if (empty() || (is_quantity_ && has_room && !after_units)) {
    figures_ = sum_of(figures_, digits);
    is_quantity_ = true;
    return;
  }
  if (after_tens && value < 10) figures_.pop_back();
  append(digits);
}

bool Numeral::scale(int zeros) {
  if (is_quantity_) {
    // Only the last group is multiplied, as in "two million three hundred", then "thousand".
    const std::size_t group = std::min<std::size_t>(figures_.size(), 3);
    const Text scaled = figures_.substr(figures_.size() - group).append(zeros, U'0');
    figures_ = sum_of(figures_.replace(figures_.size() - group, group, group, U'0'), scaled);
    return true;
  }
  const std::optional<Text> product = whole_product(empty() ? TextView(U"1") : figures_, zeros);
  if (!product) return false;
  figures_ = *product;
  is_quantity_ = true;
  return true;
}

}  // namespace asr::scoring

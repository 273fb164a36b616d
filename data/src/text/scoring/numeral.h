#pragma once

#include <optional>

#include "text/scoring/rewriting.h"

namespace asr::scoring {

/// A number that is being read from left to right, of any size. It is either a quantity, to which later words
/// add ("two hundred", then "five"), or a string of figures that they extend ("nineteen oh", then "five").
class Numeral {
 public:
  /// Reads digits with an optional fraction, such as "007" or "2.50". Returns nothing for any other word.
  static std::optional<Numeral> parse(TextView word);

  bool empty() const { return figures_.empty(); }
  const Text& text() const { return figures_; }

  /// Makes this a string of figures, and extends it. A quantity of 0 is replaced.
  void append(TextView figures);
  /// Takes a number below 100. It fills the trailing zeros of a quantity if there are enough, and is
  /// otherwise appended. `after_tens` and `after_units` say whether the word before it was such as "twenty",
  /// or from "one" to "nineteen".
  void add_small(int value, bool after_tens, bool after_units);
  /// Takes a word such as "thousand", which has this many zeros. Returns false, and changes nothing, if the
  /// result would not be a whole number.
  bool scale(int zeros);

 private:
  Text figures_;
  bool is_quantity_ = false;
};

Text figures_of(int value);

}  // namespace asr::scoring

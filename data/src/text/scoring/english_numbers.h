#pragma once

#include "text/scoring/rewriting.h"

namespace asr::scoring {

/// Writes the numbers of lower-case English text in digits, with their signs, currencies and endings: "twenty
/// one dollars" becomes "$21", and "nineteen sixties" "1960s". A lone 1 is written "one".
Text with_numbers_in_digits(TextView text);

}  // namespace asr::scoring

#pragma once

// A toy language that a tiny network learns in a second: each letter is a tone.

#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace asr::test {

/// The duration of each character's tone. A clip also starts with a lead-in of this length.
constexpr double tone_seconds = 0.12;

/// Synthesises text as 16 kHz tones, with a little noise.
std::vector<float> speak(std::string_view text);

/// Writes `count` clips of words made of `letters`, and returns the path of their manifest, NAME.csv.
std::string write_tone_corpus(const Scratch& folder, const std::string& name, int count,
                              std::string_view letters = "abc");

/// Writes train.csv, dev.csv and a copy of the training configuration from tests/fixtures. Returns the
/// configuration's path.
std::string write_tone_project(const Scratch& folder);

}  // namespace asr::test

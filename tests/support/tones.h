#pragma once

// A toy language that a tiny network learns in a second: each letter is a tone.

#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace asr::test {

/// Each character takes this long, after a lead-in as long.
constexpr double tone_seconds = 0.12;

/// 16 kHz, with a little noise.
std::vector<float> speak(std::string_view text);

/// Writes `count` clips of words made of `letters`, and returns the path of their manifest, NAME.csv.
std::string write_tone_corpus(const Scratch& folder, const std::string& name, int count,
                              std::string_view letters = "abc");

/// train.csv, dev.csv and the settings in tests/fixtures, ready to train with. Returns the path of the
/// settings.
std::string write_tone_project(const Scratch& folder);

}  // namespace asr::test

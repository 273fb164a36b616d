#pragma once

// A way into each parser, for libFuzzer and for the seeded tests.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace asr::test {

struct FuzzTarget {
  std::string_view name;
  /// Reads the bytes, and uses what it has read. It may throw an Error; any other exception is a finding.
  void (*run)(const Scratch& folder, std::string_view bytes);
};

std::span<const FuzzTarget> fuzz_targets();

/// Sound inputs to start from. Where an input is several files, a form feed stands between them.
std::vector<std::string> seeds_of(std::string_view target);

/// Gives a model file the checksum of its present bytes.
std::string resealed(std::string bytes);

}  // namespace asr::test

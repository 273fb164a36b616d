#pragma once

// The fuzz targets, one per parser, shared by libFuzzer and the deterministic fuzz test.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "support/files.h"

namespace asr::test {

struct FuzzTarget {
  std::string_view name;
  /// Parses the bytes and uses the result. It may throw an Error; any other exception is a bug.
  void (*run)(const Scratch& folder, std::string_view bytes);
};

std::span<const FuzzTarget> fuzz_targets();

/// Returns a target's valid seed inputs. If an input consists of several files, form feeds separate them.
std::vector<std::string> seeds_of(std::string_view target);

/// Recomputes the checksum in a model file's bytes, so that a modified file gets past the integrity check.
std::string resealed(std::string bytes);

}  // namespace asr::test

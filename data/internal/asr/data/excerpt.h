#pragma once

#include <limits>

namespace asr {

/// The part of a recording that a manifest's row means; by default, all of it.
struct Excerpt {
  double start = 0;  ///< Seconds.
  double end = std::numeric_limits<double>::infinity();
  int channel = 0;  ///< From 1; 0 is the mean of all.

  bool operator==(const Excerpt&) const = default;
  bool is_whole() const { return *this == Excerpt(); }
};

}  // namespace asr

#pragma once

#include <cstdint>
#include <limits>

namespace asr {

/// The part of a recording that a manifest's row means; by default, all of it.
struct Excerpt {
  double start = 0;  ///< Seconds.
  double end = std::numeric_limits<double>::infinity();
  int channel = 0;             ///< From 1; 0 is the mean of all.
  std::int64_t stored_at = 0;  ///< In a sample database, the byte at which the recording's size stands.

  bool operator==(const Excerpt&) const = default;
  bool is_whole() const { return *this == Excerpt{.stored_at = stored_at}; }
};

}  // namespace asr

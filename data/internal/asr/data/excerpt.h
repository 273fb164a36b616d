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
  /// The file's length by the manifest. A file that is longer by more than the slack is cut there.
  double listed_seconds = std::numeric_limits<double>::infinity();
  double listed_slack = 1;  ///< Durations are often rounded, even to whole seconds.

  bool operator==(const Excerpt&) const = default;
  bool is_span() const { return start != 0 || end != Excerpt().end; }
  bool is_whole() const { return !is_span() && channel == 0; }
};

}  // namespace asr

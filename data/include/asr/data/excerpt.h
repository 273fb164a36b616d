#pragma once

#include <cstdint>
#include <limits>

namespace asr {

/// The segment and channel of a recording that a manifest row refers to. The default is the whole recording.
struct Excerpt {
  double start = 0;  ///< Start of the segment, in seconds.
  double end = std::numeric_limits<double>::infinity();
  int channel = 0;  ///< Channel number, counted from 1. The value 0 means the average of all channels.
  /// In a DeepSpeech sample database (.sdb), the byte offset of the recording's size field. 0 for an ordinary
  /// audio file.
  std::int64_t stored_at = 0;
  /// The file's duration according to the manifest. A file that exceeds it by more than `listed_slack` is
  /// trimmed to this duration.
  double listed_seconds = std::numeric_limits<double>::infinity();
  /// Tolerance on `listed_seconds`, because manifests often round durations, even to whole seconds.
  double listed_slack = 1;

  bool operator==(const Excerpt&) const = default;
  bool is_span() const { return start != 0 || end != Excerpt().end; }
  bool is_whole() const { return !is_span() && channel == 0; }
};

}  // namespace asr

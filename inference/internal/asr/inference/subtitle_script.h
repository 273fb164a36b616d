#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/data/subtitle_file.h"
#include "asr/decoder/transcript.h"

namespace asr {

/// The text for forced alignment, which takes its times from the result.
class Script : public SubtitleFile {
 public:
  using SubtitleFile::SubtitleFile;

  struct TimedCue {
    double start;
    double end;
    std::span<const Word> words;
    std::vector<std::string> lines;  ///< The subtitle's original lines; empty for plain text.
  };
  /// Times each subtitle from the alignment of `text()`. Returns none if the script is a single line of plain
  /// text.
  std::vector<TimedCue> cues(const Transcript& aligned) const;
  /// Returns the original file with only its timestamps changed, if it is in this format ("srt" or "vtt").
  std::optional<std::string> retimed(const Transcript& aligned, std::string_view format,
                                     double audio_end) const;
};

}  // namespace asr

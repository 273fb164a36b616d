#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr {

/// The text for forced alignment, parsed from prose, from one subtitle per line, or from SRT or WebVTT.
class Script {
 public:
  /// Lines in `contents` must end in "\n".
  explicit Script(std::string_view contents);

  /// The words to align, one subtitle per line, without timestamps or markup.
  const std::string& text() const { return text_; }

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

 private:
  struct SourceCue {
    std::vector<std::string> lines;
    std::size_t times_line = 0;  // the index in `lines_` of its timestamp line
    std::string settings;        // WebVTT's cue settings, which follow the timestamps
    double seconds = 0;
  };

  void read_subtitles();

  std::vector<std::string> lines_;
  std::string format_;  // "srt" or "vtt"; empty for plain text
  std::vector<SourceCue> cues_;
  std::string text_;
};

}  // namespace asr

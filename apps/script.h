#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "asr/decoder/transcript.h"

namespace asr::app {

/// A transcript to align, as its file has it: prose, lines that are each a subtitle, or SRT or WebVTT.
class Script {
 public:
  /// `contents` has "\n" for each line end.
  explicit Script(std::string_view contents);

  /// The words, without times or markup. A cue ends with its line.
  const std::string& text() const { return text_; }

  struct TimedCue {
    double start;
    double end;
    std::span<const Word> words;
    std::vector<std::string> lines;  ///< As subtitles had them. Empty for a line of plain text.
  };
  /// From the alignment of `text`. Empty if the script is a single line of plain text.
  std::vector<TimedCue> cues(const Transcript& aligned) const;
  /// If it is subtitles in this format, "srt" or "vtt": the file with only its cues' times changed.
  std::optional<std::string> retimed(const Transcript& aligned, std::string_view format) const;

 private:
  struct SourceCue {
    std::vector<std::string> lines;
    std::size_t times_line = 0;  // among `lines_`
    std::string settings;        // that follow its times
    double seconds = 0;
  };

  void read_subtitles();

  std::vector<std::string> lines_;
  std::string format_;  // empty for plain text
  std::vector<SourceCue> cues_;
  std::string text_;
};

}  // namespace asr::app

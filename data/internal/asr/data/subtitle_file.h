#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace asr {

/// A transcript that is parsed from prose, from one subtitle per line, or from SRT or WebVTT.
class SubtitleFile {
 public:
  /// Lines in `contents` must end in "\n".
  explicit SubtitleFile(std::string_view contents);

  /// The words, one subtitle per line, without timestamps or markup.
  const std::string& text() const { return text_; }
  /// Like `text`, but only what is said. It lacks subtitles' speaker labels and dialogue dashes, and the
  /// lines that rolling captions repeat.
  std::string speech() const;
  bool has_times() const { return !format_.empty(); }

 protected:
  struct SourceCue {
    std::vector<std::string> lines;
    std::size_t times_line = 0;  // the index in `lines_` of its timestamp line
    std::string settings;        // WebVTT's cue settings, which follow the timestamps
    double seconds = 0;
  };

  std::vector<std::string> lines_;
  std::string format_;  // "srt" or "vtt"; empty for plain text
  std::vector<SourceCue> cues_;

 private:
  void read_subtitles();

  std::string text_;
};

/// Removes the word timestamps inside a WebVTT subtitle, such as <00:01.000>.
std::string without_inner_times(std::string line);

}  // namespace asr

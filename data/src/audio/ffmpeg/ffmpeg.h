#pragma once

// Runs the programs ffprobe and ffmpeg. Unlike FFmpeg's libraries, they tie us to no version or licence, and
// a crash in them cannot take us down.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "asr/core/child_process.h"

namespace asr {

bool is_ffmpeg_installed();

/// A line of FFmpeg's log.
struct FfmpegMessage {
  std::string component;  ///< The demuxer or decoder that wrote it. Empty for the program itself.
  std::string text;
  bool is_warning = false;

  std::string whole() const { return component.empty() ? text : component + ": " + text; }
};

/// One run of ffprobe or ffmpeg on one file. The program gets the open file and never its name, and it can
/// open no other file or URL.
class FfmpegRun {
 public:
  /// `name` is what errors call the file. The two lists of options go before and after the input.
  FfmpegRun(std::string_view program, std::string name, const File& file,
            const std::vector<std::string>& before, const std::vector<std::string>& after);

  /// Waits for more output. Returns false once the program has ended, and throws if it was killed or stalled.
  bool receive();
  std::string& received(ChildProcess::Pipe pipe) { return child_->received(pipe); }
  /// Removes the next message that has arrived. Only errors are logged, unless the options ask for more.
  std::optional<FfmpegMessage> take_message();
  bool has_failed() const { return end_ && end_->code != 0; }

 private:
  std::string name_;
  std::unique_ptr<ChildProcess> child_;
  std::optional<ProcessEnd> end_;
};

/// What ffprobe says of a file, and of the audio track that a player would choose.
struct MediaInfo {
  std::string format;     ///< The demuxer's name, such as "matroska,webm".
  bool is_guess = false;  ///< True if the format was detected with a score that random bytes can reach.
  bool is_truncated = false;
  bool is_joined = false;  ///< True if another file follows the first, and FFmpeg would not read it.
  double start = 0;        ///< The timestamp at which playback starts, in seconds.
  double seconds = 0;      ///< The stated or estimated time at which the track ends, or 0 if it is unknown.

  int track = -1;  ///< The stream's index, or -1 if the file has no audio.
  std::string codec;
  int sample_rate = 0;
  int channels = 0;
  std::string channel_layout;  ///< In the syntax of FFmpeg's filters.
};

/// Returns nullopt if FFmpeg cannot open the file, and then stores its reason in `refusal`.
std::optional<MediaInfo> probe_media(const std::string& name, const File& file, std::string& refusal);

}  // namespace asr

#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "asr/data/excerpt.h"

namespace asr {

/// What to do with a recording's channels. The default mixes them to mono. An `Excerpt` that names a channel
/// overrides this.
struct ChannelOptions {
  /// Transcribes each channel on its own, as for a call with one speaker on each. The one result has all the
  /// words in time order, each with its `channel`. Its text has the speakers' turns in order, and it has no
  /// n-best list.
  bool split = false;
  int only = 0;  ///< If it is not 0, reads only this channel, counted from 1.
};

/// A recording to transcribe: a file, the bytes of a file, or samples. Bytes and samples are not copied, so
/// they must outlive the call that they are given to.
class AudioInput {
 public:
  struct File {
    std::filesystem::path path;
    Excerpt excerpt;
  };
  struct Bytes {
    std::string_view contents;
  };
  struct Samples {
    std::span<const float> values;
    int sample_rate;
  };

  /// An audio file or a pipe, in any supported format. It is read in blocks, so it may be hours long.
  static AudioInput file(const std::filesystem::path& path, const Excerpt& excerpt = {}) {
    return {File{path, excerpt}, path.string()};
  }
  /// The contents of an audio file. Error messages call it `name`.
  static AudioInput bytes(std::string_view contents, std::string name = "the audio") {
    return {Bytes{contents}, std::move(name)};
  }
  /// Mono samples with full scale at 1. A `sample_rate` of 0 means the model's; any other rate is resampled.
  static AudioInput samples(std::span<const float> values, int sample_rate = 0,
                            std::string name = "the audio") {
    return {Samples{values, sample_rate}, std::move(name)};
  }

  const std::variant<File, Bytes, Samples>& source() const { return source_; }
  /// What error messages call this recording.
  const std::string& name() const { return name_; }

 private:
  AudioInput(std::variant<File, Bytes, Samples> source, std::string name)
      : source_(std::move(source)), name_(std::move(name)) {}

  std::variant<File, Bytes, Samples> source_;
  std::string name_;
};

}  // namespace asr

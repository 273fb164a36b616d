#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/excerpt.h"

namespace asr {

class AudioFileReader;
class Resampler;

/// The contents of an audio file in memory. They are not copied.
struct AudioBytes {
  std::string name;  ///< What error messages call the file.
  std::string_view contents;
};

/// Reads the same samples as `read_audio`, a block at a time. A pipe is first copied to a temporary file.
class AudioStream {
 public:
  AudioStream(const std::filesystem::path& path, int sample_rate, const Excerpt& excerpt = {},
              double max_seconds = std::numeric_limits<double>::infinity());
  AudioStream(const AudioBytes& bytes, int sample_rate, const Excerpt& excerpt = {},
              double max_seconds = std::numeric_limits<double>::infinity());
  AudioStream(const AudioStream&) = delete;
  AudioStream& operator=(const AudioStream&) = delete;
  ~AudioStream();

  /// Returns the next block, which is valid until the next call and empty at the end. Throws if the audio is
  /// damaged, which may not show until the end.
  std::span<const float> next();
  std::vector<float> read_rest();
  /// Goes back to the start, to read this channel (see `Excerpt::channel`). It works on a pipe too.
  void restart(int channel);

  /// The excerpt's duration according to the file's header, for showing progress. It may be wrong.
  std::optional<double> expected_seconds() const;

  /// The sample rate and channel count in the file, before resampling and mixing.
  int stored_rate() const;
  int stored_channels() const;

 private:
  int sample_rate_;
  std::unique_ptr<AudioFileReader> reader_;
  std::unique_ptr<Resampler> resampler_;  // null while the file has the right rate
  std::span<const float> waiting_;        // samples that have been read but not yet resampled
  std::vector<float> tail_;               // the samples flushed from the previous resampler
};

}  // namespace asr

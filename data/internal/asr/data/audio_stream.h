#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "asr/data/excerpt.h"

namespace asr {

class AudioFileReader;
class Resampler;

/// A recording as `read_audio` gives it, a block at a time. A pipe is first copied to a temporary file.
class AudioStream {
 public:
  AudioStream(const std::filesystem::path& path, int sample_rate, const Excerpt& excerpt = {},
              double max_seconds = std::numeric_limits<double>::infinity());
  AudioStream(const AudioStream&) = delete;
  AudioStream& operator=(const AudioStream&) = delete;
  ~AudioStream();

  /// Valid until the next call; empty at the end. Throws at a fault, which may be as late as that.
  std::span<const float> next();
  std::vector<float> read_rest();

  /// The file's own.
  int stored_rate() const;
  int stored_channels() const;

 private:
  int sample_rate_;
  std::unique_ptr<AudioFileReader> recording_;
  std::unique_ptr<Resampler> resampler_;  // null while the file has the right rate
  std::span<const float> waiting_;        // taken from the recording, and not yet resampled
  std::vector<float> tail_;               // of the last resampler
};

}  // namespace asr

#pragma once

#include <filesystem>
#include <limits>
#include <memory>
#include <span>

namespace asr {

/// A recording as `read_audio` gives it, a block at a time. A pipe is first copied to a temporary file.
class AudioStream {
 public:
  AudioStream(const std::filesystem::path& path, int sample_rate,
              double max_seconds = std::numeric_limits<double>::infinity());
  AudioStream(const AudioStream&) = delete;
  AudioStream& operator=(const AudioStream&) = delete;
  ~AudioStream();

  /// Valid until the next call; empty at the end. Throws at a fault, which may be as late as that.
  std::span<const float> next();

 private:
  class SoundFile;
  class Resampler;

  std::unique_ptr<SoundFile> sound_;
  std::unique_ptr<Resampler> resampler_;  // null if the file has the right rate
};

}  // namespace asr

#pragma once

#include <vector>

#include "asr/data/channel_mixer.h"
#include "asr/data/excerpt.h"
#include "audio/audio_decoder.h"

namespace asr {

/// Decodes a segment of an audio file to mono, at the file's own sample rate. It continues through files that
/// were concatenated.
class AudioFileReader {
 public:
  AudioFileReader(const std::filesystem::path& path, const Excerpt& excerpt, double max_seconds);
  /// Decodes a whole file from memory. `contents` must outlive the reader.
  AudioFileReader(const std::string& name, std::string_view contents, const Excerpt& excerpt,
                  double max_seconds);

  /// The sample rate and channel count of the block that `next` last returned.
  const AudioDecoder::Layout& layout() const { return layout_; }
  /// Returns the next block of samples, which is valid until the next call and empty at the end. Throws if
  /// the audio is damaged.
  std::span<const float> next();
  /// See `AudioStream` for these two.
  void restart(int channel);
  std::optional<double> expected_seconds() const;

 private:
  void begin_first_part();
  std::unique_ptr<AudioDecoder> open(const Part& part);
  void begin_part(const Part& part);
  void end_part();
  void end_recording();
  /// Downmixes frames [first, last) of `samples_` to mono in place, and returns them.
  std::span<const float> mix_down(Index first, Index last);

  /// `time_of` and `frame_at` convert between a frame of the current part and seconds from the start of the
  /// file.
  double time_of(Index frame) const {
    return part_start_ + (static_cast<double>(frame) / layout_.sample_rate);
  }
  Index frame_at(double time) const;
  void require_within_limit(double end) const;

  std::string name_;
  WindowedFile file_;
  Excerpt excerpt_;
  double max_seconds_;
  std::unique_ptr<AudioDecoder> decoder_;  // Null once the end of the audio is reached.
  AudioDecoder::Layout layout_;
  double part_start_ = 0;
  double stated_end_ = 0;  // In seconds, and infinite if the current part states no length.
  Index position_ = 0;
  bool gave_any_ = false;
  std::vector<float> samples_;
  ChannelMixer mixer_;
};

}  // namespace asr

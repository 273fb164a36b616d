#pragma once

#include <vector>

#include "asr/data/channel_mixer.h"
#include "asr/data/excerpt.h"
#include "audio/sound.h"

namespace asr {

/// An excerpt of a file as one channel, at the file's own rate, through all the parts that the file has.
class Recording {
 public:
  Recording(const std::filesystem::path& path, const Excerpt& excerpt, double max_seconds);

  /// Of the block last returned.
  const Sound::Layout& layout() const { return layout_; }
  /// Valid until the next call; empty at the end. Throws at a fault.
  std::span<const float> next();

 private:
  std::unique_ptr<Sound> open(const Part& part) const;
  void begin_part(const Part& part);
  void end_part();
  void end_recording();
  /// Frames [first, last) of `samples_`, in place.
  std::span<const float> mix_down(Index first, Index last);

  /// Seconds into the file, and frames into the part.
  double time_of(Index frame) const {
    return part_start_ + (static_cast<double>(frame) / layout_.sample_rate);
  }
  Index frame_at(double time) const;
  void require_short(double end) const;

  std::string name_;
  WindowedFile file_;
  Excerpt excerpt_;
  double max_seconds_;
  std::unique_ptr<Sound> sound_;  // null after the end
  Sound::Layout layout_;
  double part_start_ = 0;
  Index position_ = 0;
  bool gave_any_ = false;
  std::vector<float> samples_;
  ChannelMixer mixer_;
};

}  // namespace asr

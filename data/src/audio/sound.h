#pragma once

#include <memory>
#include <span>

#include "audio/parts.h"

namespace asr {

/// A decoder at work on one part of a file.
class Sound {
 public:
  struct Layout {
    int sample_rate = 0;
    int channels = 0;
    Index frames = 0;  ///< As the header has it; 0 if it does not say.
  };

  Sound() = default;
  Sound(const Sound&) = delete;
  Sound& operator=(const Sound&) = delete;
  virtual ~Sound() = default;

  virtual Layout layout() const = 0;
  /// Returns the frames, which is 0 at the end.
  virtual Index read(std::span<float> interleaved) = 0;
  /// After a failure, the sound is of no more use.
  virtual bool seek(Index frame) = 0;

  /// Whether the decoder has passed over damage in what it has read.
  virtual bool has_passed_damage() const { return false; }
  /// Both for a sound that has ended, after so many frames.
  virtual bool is_cut_short(Index frames) const = 0;
  virtual std::optional<Part> next_part() const = 0;
};

/// These are null if the library cannot read the part. libsndfile's reason then goes to `refusal`.
std::unique_ptr<Sound> open_with_sndfile(const Part& part, std::string& refusal);
std::unique_ptr<Sound> open_with_mpg123(const Part& part);
std::unique_ptr<Sound> open_with_opus(const Part& part);

}  // namespace asr

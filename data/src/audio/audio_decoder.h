#pragma once

#include <memory>
#include <span>

#include "audio/parts.h"

namespace asr {

/// The interface to a codec library, which decodes one audio stream (a `Part`) of a file.
class AudioDecoder {
 public:
  struct Layout {
    int sample_rate = 0;
    int channels = 0;
    Index frames = 0;  ///< The length according to the header, or 0 if the header does not state it.
  };

  AudioDecoder() = default;
  AudioDecoder(const AudioDecoder&) = delete;
  AudioDecoder& operator=(const AudioDecoder&) = delete;
  virtual ~AudioDecoder() = default;

  virtual Layout layout() const = 0;
  /// The duration that the file states, which may be an estimate, or 0 if it states none.
  virtual double expected_seconds() const {
    return static_cast<double>(layout().frames) / layout().sample_rate;
  }
  /// True if `expected_seconds` is within a second of the truth, although the layout has no length.
  virtual bool has_reliable_duration() const { return false; }
  /// Decodes into the buffer, and returns the number of frames, which is 0 at the end.
  virtual Index read(std::span<float> interleaved) = 0;
  /// Moves to a frame. If this returns false, the decoder can no longer be used.
  virtual bool seek(Index frame) = 0;

  /// True if the codec library has skipped damaged data in what it has read so far.
  virtual bool has_skipped_damage() const { return false; }
  /// `is_cut_short` and `next_part` may be called only after `read` has reached the end. `frames` is the
  /// position reached.
  virtual bool is_cut_short(Index frames) const = 0;
  virtual std::optional<Part> next_part() const = 0;
};

/// Each of these returns null if its library cannot decode the part. libsndfile's reason is then stored in
/// `refusal`.
std::unique_ptr<AudioDecoder> open_with_sndfile(const Part& part, std::string& refusal);
std::unique_ptr<AudioDecoder> open_with_mpg123(const Part& part);
std::unique_ptr<AudioDecoder> open_with_opus(const Part& part);
/// Decodes a whole file, which must outlive the decoder. Returns null if FFmpeg cannot open it, or if it only
/// guesses the format of a file that is not known to be media. `name` is what errors call the file.
std::unique_ptr<AudioDecoder> open_with_ffmpeg(const std::string& name, const File& file, bool is_media,
                                               std::string& refusal);

}  // namespace asr

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/channel_mixer.h"

namespace asr {

/// Incrementally decodes the bytes of a pipe to mono samples, however the bytes are split into blocks. The
/// input is WAV (with or without a stated length, and possibly several files in a row), or raw 16-bit
/// little-endian mono PCM.
class LiveAudio {
 public:
  /// `name` prefixes error messages, and `raw_rate` is the sample rate of raw PCM. Other formats are refused.
  /// With `is_known_raw`, input is not refused just because its first two bytes look like MP3 or AAC.
  LiveAudio(std::string name, int raw_rate, bool is_known_raw);

  /// Decodes more bytes and appends to `samples`. If it throws, `samples` still holds the audio before the
  /// error.
  void feed(std::string_view bytes, std::vector<float>& samples);
  /// Ends the input. Throws if it was truncated or held no audio.
  void finish(std::vector<float>& samples);

  /// The input's sample rate. It is known once `feed` has produced samples.
  int sample_rate() const { return sample_rate_; }

 private:
  enum class Part : std::uint8_t { start, chunk_header, format, skipped_chunk, samples };
  using Decode = float (*)(const char* bytes);

  /// Each of these parsers returns the number of bytes that it consumed, or 0 if it needs more input.
  std::size_t step(std::string_view bytes, std::vector<float>& samples);
  std::size_t read_start(std::string_view bytes);
  std::size_t read_chunk_header(std::string_view bytes);
  std::size_t read_format(std::string_view bytes);
  std::size_t read_samples(std::string_view bytes, std::vector<float>& samples);

  std::string name_;
  bool is_known_raw_;
  std::string waiting_;
  Part part_ = Part::start;
  std::uint64_t left_ = 0;  // Bytes remaining in the current WAV chunk.
  // True if the chunk's size is odd, so that a padding byte follows. Some writers omit that byte.
  bool padded_ = false;

  int sample_rate_;
  std::size_t channels_ = 1;
  std::size_t sample_bytes_ = 2;
  Decode decode_ = nullptr;
  ChannelMixer mixer_;
  bool has_samples_ = false;
};

}  // namespace asr

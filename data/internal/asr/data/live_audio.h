#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "asr/data/channel_mixer.h"

namespace asr {

/// Makes mono samples of a pipe's bytes as they come, however they are cut. They are WAV, of any or no stated
/// length and perhaps several in a row; or else bare 16-bit little-endian samples of one channel.
class LiveAudio {
 public:
  /// `name` starts each error. Bare samples have `bare_rate`. Other formats are refused; but with
  /// `is_told_bare`, not on the evidence of two bytes.
  LiveAudio(std::string name, int bare_rate, bool is_told_bare);

  /// Adds to `samples`, which keeps what came before any fault.
  void feed(std::string_view bytes, std::vector<float>& samples);
  /// Throws if the bytes have ended where they should not.
  void finish(std::vector<float>& samples);

  /// Known once there are samples.
  int sample_rate() const { return sample_rate_; }

 private:
  enum class Part : std::uint8_t { start, chunk_header, format, passed_over, samples };
  using Decode = float (*)(const char* bytes);

  /// Each returns the bytes that it has used: 0 if it needs more.
  std::size_t step(std::string_view bytes, std::vector<float>& samples);
  std::size_t read_start(std::string_view bytes);
  std::size_t read_chunk_header(std::string_view bytes);
  std::size_t read_format(std::string_view bytes);
  std::size_t read_samples(std::string_view bytes, std::vector<float>& samples);

  std::string name_;
  bool is_told_bare_;
  std::string waiting_;
  Part part_ = Part::start;
  std::uint64_t left_ = 0;  // bytes of the chunk
  bool padded_ = false;     // to an even size, by a byte that some writers leave out

  int sample_rate_;
  std::size_t channels_ = 1;
  std::size_t sample_bytes_ = 2;
  Decode decode_ = nullptr;
  ChannelMixer mixer_;
  bool has_samples_ = false;
};

}  // namespace asr

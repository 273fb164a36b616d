#pragma once

#include <array>
#include <map>
#include <span>
#include <vector>

#include "asr/data/sample_range.h"
#include "asr/layers/convolution.h"
#include "asr/layers/linear.h"
#include "asr/layers/lstm.h"

namespace asr {

/// Voice activity detection (VAD) with Silero's network, which tells speech from music and noise. Like a
/// front end, it runs on the host. Any number of threads may share one.
class VoiceDetector {
 public:
  static constexpr int sample_rate = 16000;
  static constexpr Index frame_samples = 512;
  static constexpr std::array<Index, 5> convolution_channels{129, 128, 64, 64, 128};
  static constexpr std::array<Index, 4> convolution_strides{1, 2, 2, 1};

  explicit VoiceDetector(const std::map<std::string, Tensor>& weights);

  /// The network's probability of speech for each frame. The last frame is padded with zeros.
  std::vector<float> probabilities(std::span<const float> samples) const;
  /// The ranges that hold a voice, in order. Soft audio is amplified first, since the network misses it.
  std::vector<SampleRange> find_voice(std::span<const float> samples, int threads = 1) const;

 private:
  Sequence encode_frames(Context& ctx, std::span<const float> samples, Index first_frame,
                         std::span<const float> gains) const;
  std::vector<float> probabilities(std::span<const float> samples, std::span<const float> gains,
                                   int threads) const;

  Context host_{Device::cpu(), {.pool = PoolPolicy::unpooled}};
  Parameters parameters_;
  Linear fourier_;
  std::vector<Convolution> convolutions_;
  Lstm lstm_;
  Linear output_;
};

/// Turns each frame's probability of speech into ranges of samples. A range needs a tenth of a second that is
/// likely speech, and extends over all the possible speech around that.
std::vector<SampleRange> ranges_of_voice(std::span<const float> probabilities, Index samples);

}  // namespace asr

#pragma once

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Downmixes audio to mono by averaging its channels. A channel that has recently been in opposite phase to
/// the first (as with a miswired cable) is inverted, because the two would otherwise cancel.
class ChannelMixer {
 public:
  /// Returns the mono sample for the next frame, which holds one sample per channel.
  float mix(std::span<const float> frame);

 private:
  // Running statistics of one channel. They are computed on differences between neighbouring samples, which
  // suppresses hum and rumble.
  struct Channel {
    float previous = 0;
    float sign = 1;
    double energy = 0;
    double product_with_first = 0;
  };

  std::vector<Channel> channels_;
  Index frames_ = 0;
};

}  // namespace asr

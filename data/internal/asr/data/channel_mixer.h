#pragma once

#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Averages a recording's channels. One that has lately been in opposite phase to the first, as a miswired
/// cable makes it, is inverted, since the two would cancel.
class ChannelMixer {
 public:
  /// Takes the next frame, which has a sample for each channel.
  float mix(std::span<const float> frame);

 private:
  // The sums are of differences between neighbouring samples, in which hum and rumble count for little.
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

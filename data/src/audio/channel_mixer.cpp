#include "asr/data/channel_mixer.h"

#include <cmath>

namespace asr {

float ChannelMixer::mix(std::span<const float> frame) {
  constexpr Index block_frames = 256;
  constexpr double block_decay = 0.99;
  constexpr double opposite_correlation = -0.9;

  if (frame.size() != channels_.size()) channels_.assign(frame.size(), {});
  const double first_change = static_cast<double>(frame[0]) - channels_[0].previous;
  float sum = 0;
  for (std::size_t i = 0; i < frame.size(); ++i) {
    Channel& channel = channels_[i];
    const double change = static_cast<double>(frame[i]) - channel.previous;
    channel.previous = frame[i];
    channel.energy += change * change;
    channel.product_with_first += change * first_change;
    sum += channel.sign * frame[i];
  }
  if (++frames_ % block_frames == 0) {
    const double first_energy = channels_[0].energy;
    for (Channel& channel : channels_) {
      // Noise in a pause weakens the correlation, so a channel stays inverted until the correlation turns
      // positive.
      if (channel.product_with_first < opposite_correlation * std::sqrt(channel.energy * first_energy))
        channel.sign = -1;
      if (channel.product_with_first > 0) channel.sign = 1;
      channel.energy *= block_decay;
      channel.product_with_first *= block_decay;
    }
  }
  return sum / static_cast<float>(frame.size());
}

}  // namespace asr

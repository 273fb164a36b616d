#include "audio/chunking/pauses.h"

#include <algorithm>
#include <cmath>

#include "asr/data/audio.h"
#include "asr/data/front_end.h"

namespace asr {
namespace {

constexpr float digital_silence = -400;
constexpr Index frames_a_second = 100;
constexpr Index level_bands = 20;

template <class Compare>
float ranked(std::vector<float> values, std::size_t rank, Compare order) {
  const auto chosen = values.begin() + static_cast<Index>(std::min(rank, values.size() - 1));
  std::ranges::nth_element(values, chosen, order);
  return *chosen;
}

// Returns a weight for each mel band, which attenuates bands whose noise floor is far above that of the
// others.
std::vector<float> band_weights(std::span<const float> energies, const std::vector<bool>& silent) {
  constexpr float tolerated_excess = 10;
  std::vector<float> floors(level_bands);
  for (Index band = 0; band < level_bands; ++band) {
    std::vector<float> own;
    for (std::size_t frame = 0; frame < silent.size(); ++frame) {
      if (!silent[frame]) own.push_back(energies[(frame * level_bands) + band]);
    }
    floors[band] = own.empty() ? 1 : ranked(own, own.size() / 10, std::less());
  }
  const float ceiling = tolerated_excess * ranked(floors, level_bands / 2, std::less());
  for (float& weight : floors) weight = std::min(ceiling / weight, 1.0F);
  return floors;
}

// Returns each frame's level in dB, smoothed over three frames. Frames near digital silence get the level
// `digital_silence`.
std::vector<float> levels_of(std::span<const float> samples, int sample_rate, Index hop) {
  const FrontEnd front_end({.sample_rate = sample_rate,
                            .bands = level_bands,
                            .hop_ms = 1000 * static_cast<double>(hop) / sample_rate,
                            .low_hz = 60,
                            .floor = 1e-20,
                            .normalization = Normalization::none});
  std::vector<float> energies = front_end(samples);
  for (float& energy : energies) energy = std::exp(energy);
  const Index count = std::ssize(energies) / level_bands;
  std::vector<bool> silent(count);
  for (Index frame = 0; frame < count; ++frame) {
    if (!is_silent(samples.subspan(frame * hop, hop))) continue;
    std::fill(silent.begin() + std::max<Index>(frame - 3, 0), silent.begin() + std::min(frame + 3, count),
              true);
  }
  const std::vector<float> weights = band_weights(energies, silent);
  std::vector<double> powers(count);
  for (Index at = 0; at < std::ssize(energies); ++at)
    powers[at / level_bands] += energies[at] * weights[at % level_bands];
  std::vector<float> levels(count, digital_silence);
  for (Index frame = 0; frame < count; ++frame) {
    const double sum =
        powers[std::max<Index>(frame - 1, 0)] + powers[frame] + powers[std::min(frame + 1, count - 1)];
    if (!silent[frame]) levels[frame] = static_cast<float>(10 * std::log10(sum + 1e-30));
  }
  return levels;
}

// Returns each frame's level above the background noise, in dB. The background is the higher of the minimum
// levels before and after the frame, so that it tracks a sudden change in the noise.
std::vector<float> levels_above_background(std::span<const float> levels) {
  constexpr Index reach = 3 * frames_a_second / 2;
  const auto lowest = [&](Index begin, Index end) {
    float low = -digital_silence;
    for (const float level : levels.subspan(begin, end - begin))
      low = level > digital_silence ? std::min(low, level) : low;
    return low;
  };
  const Index count = std::ssize(levels);
  std::vector<float> above_background(count);
  for (Index frame = 0; frame < count; ++frame) {
    const float before =
        lowest(std::max<Index>(frame - reach, 0), std::min(std::max(frame + 1, reach), count));
    const float after =
        lowest(std::max<Index>(std::min(frame, count - reach), 0), std::min(frame + reach, count));
    above_background[frame] = std::max(levels[frame] - std::max(before, after), 0.0F);
  }
  return above_background;
}

}  // namespace

Loudness::Loudness(std::span<const float> samples, int sample_rate)
    : hop_(std::max<Index>(sample_rate / frames_a_second, 2)),
      levels_(levels_of(samples, sample_rate, hop_)) {
  // A frame is a pause if its level is below this fraction of the way from the background to the nearby
  // speech. The threshold is local, so that a quiet speaker is not mistaken for a loud speaker's pause.
  constexpr float quiet_share = 0.33F;
  // A frame less than this many dB above the background is always a pause.
  constexpr float min_speech_db = 5;
  constexpr Index longest_click_frames = 8;  // A click of up to this many frames does not end a pause.

  const std::vector<float> above_background = levels_above_background(levels_);
  for (Index frame = 0; frame < std::ssize(above_background); ++frame) {
    const float nearby = *std::max_element(
        above_background.begin() + std::max<Index>(frame - frames_a_second, 0),
        above_background.begin() + std::min(frame + frames_a_second, std::ssize(above_background)));
    if (above_background[frame] >= std::max(quiet_share * nearby, min_speech_db)) continue;
    // A pause starts one hop late, because a frame's window is over two hops long.
    const Index begin = frame == 0 ? 0 : (frame + 1) * hop_;
    const bool goes_on = !pauses_.empty() && begin - pauses_.back().end <= longest_click_frames * hop_;
    if (!goes_on) pauses_.push_back({begin, begin});
    pauses_.back().end = frame + 1 == std::ssize(above_background) ? std::ssize(samples) : (frame + 2) * hop_;
  }
}

float Loudness::peak(SampleRange range) const {
  float peak = digital_silence;
  for (Index frame = range.begin / hop_; frame < std::min(range.end / hop_, std::ssize(levels_)); ++frame)
    peak = std::max(peak, levels_[frame]);
  return peak;
}

bool Loudness::is_pause(SampleRange range) const {
  const auto found = std::ranges::lower_bound(pauses_, range.end, {}, &SampleRange::end);
  return found != pauses_.end() && found->begin <= range.begin;
}

}  // namespace asr

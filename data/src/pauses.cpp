#include "pauses.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace asr {
namespace {

constexpr float digital_silence = -200;
constexpr Index frames_a_second = 100;

// Over three frames, unless one of them is digitally silent.
std::vector<float> levels_of(std::span<const float> samples, Index frame_samples) {
  std::vector<double> powers(samples.size() / frame_samples);
  for (Index frame = 0; frame < std::ssize(powers); ++frame) {
    const std::span<const float> own = samples.subspan(frame * frame_samples, frame_samples);
    const double mean = std::reduce(own.begin(), own.end(), 0.0) / static_cast<double>(frame_samples);
    for (const float sample : own) powers[frame] += (sample - mean) * (sample - mean);
  }
  std::vector<float> levels(powers.size(), digital_silence);
  for (Index frame = 0; frame < std::ssize(powers); ++frame) {
    const double before = powers[std::max<Index>(frame - 1, 0)];
    const double after = powers[std::min(frame + 1, std::ssize(powers) - 1)];
    if (std::min({before, powers[frame], after}) > 0)
      levels[frame] = static_cast<float>(10 * std::log10(before + powers[frame] + after));
  }
  return levels;
}

// How far each frame is above the background. That is the higher of the lowest levels before and after it, so
// that it follows a step in the noise.
std::vector<float> lifts_of(std::span<const float> levels) {
  constexpr Index reach = 3 * frames_a_second / 2;
  const auto lowest = [&](Index begin, Index end) {
    float low = -digital_silence;
    for (const float level : levels.subspan(begin, end - begin))
      low = level > digital_silence ? std::min(low, level) : low;
    return low;
  };
  const Index count = std::ssize(levels);
  std::vector<float> lifts(count);
  for (Index frame = 0; frame < count; ++frame) {
    const float before =
        lowest(std::max<Index>(frame - reach, 0), std::min(std::max(frame + 1, reach), count));
    const float after =
        lowest(std::max<Index>(std::min(frame, count - reach), 0), std::min(frame + reach, count));
    lifts[frame] = std::max(levels[frame] - std::max(before, after), 0.0F);
  }
  return lifts;
}

// What a twentieth of the frames exceed; or, if speech is too sparse for that, a little below its loudest 0.3
// s.
float high_among(std::vector<float> values) {
  std::ranges::sort(values, std::greater());
  return std::max(values[values.size() / 20],
                  values[std::min<std::size_t>(3 * frames_a_second / 10, values.size() - 1)] - 5);
}

}  // namespace

Pauses find_pauses(std::span<const float> samples, int sample_rate) {
  const Index frame_samples = std::max<Index>(sample_rate / frames_a_second, 2);
  const std::vector<float> levels = levels_of(samples, frame_samples);
  if (levels.empty()) return {{}, digital_silence};
  const std::vector<float> lifts = lifts_of(levels);
  const float usual = high_among(lifts);
  constexpr float mere_noise = 5;
  if (usual < mere_noise) return {{{0, std::ssize(samples), digital_silence}}, digital_silence};

  Pauses pauses{{}, high_among(levels)};
  for (Index frame = 0; frame < std::ssize(levels); ++frame) {
    // A third of the way up to the speech nearby, so that a soft speaker is not taken for a loud one's pause.
    const float nearby =
        *std::max_element(lifts.begin() + std::max<Index>(frame - frames_a_second, 0),
                          lifts.begin() + std::min(frame + frames_a_second, std::ssize(lifts)));
    if (lifts[frame] >= std::clamp(0.35F * std::min(usual, std::max(nearby, 28.0F)), 3.0F, 20.0F)) continue;
    const Index begin = frame * frame_samples;
    if (pauses.all.empty() || pauses.all.back().end < begin)
      pauses.all.push_back({begin, begin, digital_silence});
    pauses.all.back().end = begin + frame_samples;
    pauses.all.back().loudest = std::max(pauses.all.back().loudest, levels[frame]);
  }
  return pauses;
}

}  // namespace asr

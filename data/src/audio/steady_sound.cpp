#include "asr/data/steady_sound.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "asr/data/front_end.h"

namespace asr {
namespace {

constexpr Index steady_bands = 16;
constexpr Index frames_a_block = 20;  // 0.2 s, about a syllable
constexpr Index blocks_around = 11;

// Returns the [blocks, bands] energies. The last block is moved back, so that it ends with the sound.
std::vector<float> block_energies(std::span<const float> samples, int sample_rate) {
  const FrontEnd front_end({.sample_rate = sample_rate,
                            .bands = steady_bands,
                            .low_hz = 100,
                            .floor = 1e-20,
                            .normalization = Normalization::none});
  const std::vector<float> logarithms = front_end(samples);
  const Index frames = std::ssize(logarithms) / steady_bands;
  if (frames < frames_a_block) return {};
  std::vector<float> blocks;
  for (Index start = 0; start < frames; start += frames_a_block) {
    const float* const first = &logarithms[std::min(start, frames - frames_a_block) * steady_bands];
    std::array<float, steady_bands> sums{};
    for (Index i = 0; i < frames_a_block * steady_bands; ++i) sums[i % steady_bands] += std::exp(first[i]);
    blocks.insert(blocks.end(), sums.begin(), sums.end());
  }
  return blocks;
}

// Whether a band rises above its surroundings in one of the first `count` blocks.
bool rises(std::span<const float> energies, Index count) {
  constexpr float least_rise = 2.5F;  // 4 dB, which the narrowest band of Gaussian noise rarely reaches
  const Index blocks = std::ssize(energies) / steady_bands;
  const auto median_from = [&](Index block, Index band) {
    const Index first = std::clamp<Index>(block, 0, blocks - blocks_around);
    std::array<float, blocks_around> around{};
    for (Index i = 0; i < blocks_around; ++i) around[i] = energies[((first + i) * steady_bands) + band];
    std::ranges::sort(around);
    return around[blocks_around / 2];
  };
  for (Index block = 0; block < count; ++block) {
    for (Index band = 0; band < steady_bands; ++band) {
      const float background =
          std::max(median_from(block + 1 - blocks_around, band), median_from(block, band));
      if (energies[(block * steady_bands) + band] > least_rise * background) return true;
    }
  }
  return false;
}

}  // namespace

bool is_steady(std::span<const float> samples, int sample_rate) {
  // Speech usually shows in the first two seconds, and four suffice to judge those. That saves most FFTs.
  if (const Index opening = Index{4} * sample_rate; std::ssize(samples) > 2 * opening) {
    const std::vector<float> energies = block_energies(samples.first(opening), sample_rate);
    if (rises(energies, (std::ssize(energies) / steady_bands) - blocks_around)) return false;
  }
  const std::vector<float> energies = block_energies(samples, sample_rate);
  const Index blocks = std::ssize(energies) / steady_bands;
  return blocks >= blocks_around && !rises(energies, blocks);
}

}  // namespace asr

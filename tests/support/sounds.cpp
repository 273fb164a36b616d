#include "support/sounds.h"

#include <sndfile.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>

#include "asr/core/file.h"
#include "support/files.h"

namespace asr::test {
namespace {

// Applies a windowed-sinc low-pass filter and then a one-pole high-pass filter to 16 kHz audio.
std::vector<double> band_limited(std::span<const float> samples) {
  constexpr long half = 16;
  constexpr double pi = std::numbers::pi;
  std::vector<double> filtered(samples.size());
  for (long k = -half; k <= half; ++k) {
    const auto at = static_cast<double>(k);
    const double tap =
        (k == 0 ? 0.375 : std::sin(0.375 * pi * at) / (pi * at)) * (1 + std::cos(pi * at / (half + 1)));
    for (long i = 0; i < std::ssize(samples); ++i)
      filtered[i] += tap * samples[std::clamp(i + k, 0L, std::ssize(samples) - 1)];
  }
  double drift = filtered.empty() ? 0 : filtered[0];
  for (double& sample : filtered) {
    drift += 0.04 * (sample - drift);
    sample -= drift;
  }
  return filtered;
}

}  // namespace

std::string encode_sound(std::span<const float> samples, int format, int sample_rate) {
  const Scratch folder;
  SF_INFO info{.samplerate = sample_rate, .channels = 1, .format = format};
  SNDFILE* sound = sf_open((folder / "sound").c_str(), SFM_WRITE, &info);
  if (sound == nullptr) throw std::runtime_error(sf_strerror(nullptr));
  sf_write_float(sound, samples.data(), std::ssize(samples));
  sf_close(sound);
  return read_file(folder / "sound");
}

double best_correlation(std::span<const float> samples, std::span<const float> reference, long start,
                        long reach) {
  const long first = std::clamp(start - reach, 0L, std::ssize(samples));
  const long count = std::min(std::ssize(samples) - first, start + reach - first + std::ssize(reference));
  const std::vector<double> ours = band_limited(samples.subspan(first, count));
  const std::vector<double> theirs = band_limited(reference);
  const auto dot = [&](const double* a, const double* b) {
    return std::inner_product(a, a + theirs.size(), b, 0.0);
  };
  const double energy = dot(theirs.data(), theirs.data());
  double best = 0;
  for (std::size_t lag = 0; lag + theirs.size() <= ours.size(); ++lag) {
    const double* stretch = &ours[lag];
    best = std::max(best, dot(stretch, theirs.data()) / std::sqrt(dot(stretch, stretch) * energy));
  }
  return best;
}

}  // namespace asr::test

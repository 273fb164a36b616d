#include "features/whisper_features.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <numeric>
#include <unsupported/Eigen/FFT>

namespace asr {

std::vector<float> whisper_features(std::span<const float> samples, const kernels::Framing& framing,
                                    std::span<const kernels::SpectrumFilter> filters) {
  constexpr float log_floor = -10;  // These two are base-10 logarithms of energies.
  constexpr float dynamic_range = 8;
  const auto& [frames, hop, size, window] = framing;
  const Index bands = std::ssize(filters);
  const Index padded = std::max(frames * hop, std::ssize(samples));
  const auto sample_at = [&](Index index) {
    const Index reflected = std::abs(index < padded ? index : (2 * (padded - 1)) - index);
    return reflected < std::ssize(samples) ? samples[reflected] : 0;
  };

  Eigen::FFT<float> fft;
  fft.SetFlag(Eigen::FFT<float>::HalfSpectrum);
  std::vector<float> frame(size);
  std::vector<std::complex<float>> spectrum(size);
  std::vector<float> power((size / 2) + 1);
  std::vector<float> features(frames * bands, log_floor);
  for (Index t = 0; t < frames && (t * hop) - (size / 2) < std::ssize(samples); ++t) {
    for (Index n = 0; n < size; ++n) frame[n] = window[n] * sample_at((t * hop) - (size / 2) + n);
    fft.fwd(spectrum.data(), frame.data(), size);
    for (Index bin = 0; bin < std::ssize(power); ++bin)
      power[bin] =
          (spectrum[bin].real() * spectrum[bin].real()) + (spectrum[bin].imag() * spectrum[bin].imag());
    for (Index band = 0; band < bands; ++band) {
      const auto& [first_bin, weights] = filters[band];
      const float energy =
          std::inner_product(weights.begin(), weights.end(), power.begin() + first_bin, 0.0F);
      features[(t * bands) + band] = std::max(std::log10(energy), log_floor);
    }
  }
  const float lowest = std::ranges::max(features) - dynamic_range;
  for (float& value : features) value = (std::max(value, lowest) + 4) / 4;
  return features;
}

}  // namespace asr

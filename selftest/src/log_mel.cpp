#include <algorithm>
#include <cmath>
#include <complex>
#include <memory>
#include <numbers>

#include "asr/data/front_end.h"
#include "asr/selftest/catalog.h"

namespace asr::selftest {
namespace {

constexpr Index window = 400;
constexpr Index hop = 160;
constexpr Index fft_size = 512;
constexpr Index bands = 80;
constexpr double rate = 16000;

// The power spectrum by a direct DFT, with no FFT.
Doubles power_spectrum(const double* samples) {
  Doubles windowed(window);
  for (Index n = 0; n < window; ++n) {
    windowed[n] = samples[n] * std::pow(std::sin(std::numbers::pi * static_cast<double>(n) / window), 2);
  }
  Doubles power;
  for (Index bin = 0; bin <= fft_size / 2; ++bin) {
    const std::complex<double> twiddle =
        std::polar(1.0, -2 * std::numbers::pi * static_cast<double>(bin) / fft_size);
    std::complex<double> sum = 0;
    for (const double sample : windowed) sum = (sum * twiddle) + sample;
    power.push_back(std::norm(sum));
  }
  return power;
}

double band_edge(Index index) {
  const double low = std::log1p(20.0 / 700);
  const double high = std::log1p(rate / 2 / 700);
  return 700 * std::expm1(low + ((high - low) * static_cast<double>(index) / (bands + 1)));
}

Doubles features_of(const Doubles& samples) {
  constexpr Index most_checked = 100;
  const Index frames = 1 + ((std::ssize(samples) - window) / hop);
  Doubles features(frames * bands, unchecked);
  for (Index frame = frames - 1; frame >= 0; frame -= 1 + (frames / most_checked)) {
    const Doubles power = power_spectrum(&samples[frame * hop]);
    for (Index band = 0; band < bands; ++band) {
      const double left = band_edge(band);
      const double peak = band_edge(band + 1);
      const double right = band_edge(band + 2);
      double energy = 1e-6;
      for (Index bin = 0; bin < std::ssize(power); ++bin) {
        const double hz = static_cast<double>(bin) * rate / fft_size;
        energy +=
            power[bin] * std::max(0.0, std::min((hz - left) / (peak - left), (right - hz) / (right - peak)));
      }
      features[(frame * bands) + band] = std::log(energy);
    }
  }
  return features;
}

}  // namespace

Case log_mel(Index samples) {
  Input audio = random_input("audio", {samples});
  audio.differentiable = false;
  const FrontEnd front_end({.normalization = Normalization::none});
  return {
      .inputs = {audio},
      .run =
          [=](Context& ctx, const std::vector<Tensor>&) {
            const auto features = std::make_shared<std::vector<float>>(front_end(audio.values));
            if (ctx.device() != Device::cpu())
              return std::vector{Tensor::from_host(ctx, {std::ssize(*features)}, *features)};
            return std::vector{Tensor::borrow({features, features->data()}, {std::ssize(*features)},
                                              DType::f32, Device::cpu())};
          },
      .reference = [](const std::vector<Doubles>& in) { return std::vector<Doubles>{features_of(in[0])}; },
      .bytes = 4 * static_cast<double>(samples) * (1 + (static_cast<double>(bands) / hop))};
}

}  // namespace asr::selftest

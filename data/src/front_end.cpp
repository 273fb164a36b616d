#include "asr/data/front_end.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "asr/core/check.h"
#include "asr/kernels/log_mel.h"

namespace asr {
namespace {

double to_mel(double hz) { return 2595 * std::log10(1 + (hz / 700)); }
double to_hz(double mel) { return 700 * (std::pow(10, mel / 2595) - 1); }

std::vector<float> periodic_hann(Index size) {
  std::vector<float> window(size);
  for (Index n = 0; n < size; ++n) {
    const double phase = 2 * std::numbers::pi * static_cast<double>(n) / static_cast<double>(size);
    window[n] = static_cast<float>(0.5 - (0.5 * std::cos(phase)));
  }
  return window;
}

std::vector<kernels::SpectrumFilter> mel_filters(const FrontEndOptions& options, Index fft_size) {
  const double low = to_mel(options.low_hz);
  const double step = (to_mel(options.sample_rate / 2.0) - low) / (options.bands + 1);
  const double bins_per_hz = static_cast<double>(fft_size) / options.sample_rate;
  std::vector<kernels::SpectrumFilter> filters;
  for (int band = 0; band < options.bands; ++band) {
    const auto edge = [&](int offset) { return to_hz(low + (step * (band + offset))) * bins_per_hz; };
    const double left = edge(0);
    const double peak = edge(1);
    const double right = edge(2);
    kernels::SpectrumFilter filter{static_cast<Index>(left) + 1, {}};
    for (Index bin = filter.first_bin; static_cast<double>(bin) < right && bin <= fft_size / 2; ++bin) {
      const auto at = static_cast<double>(bin);
      filter.weights.push_back(
          static_cast<float>(std::min((at - left) / (peak - left), (right - at) / (right - peak))));
    }
    require(!filter.weights.empty(),
            "{} mel bands are too narrow for a {}-point FFT: use fewer, or a longer window", options.bands,
            fft_size);
    filters.push_back(std::move(filter));
  }
  return filters;
}

// Without this, the recording level would decide what sinks below the logarithm's floor.
std::vector<float> level(std::span<const float> samples) {
  const auto mean = static_cast<float>(std::reduce(samples.begin(), samples.end(), 0.0) /
                                       static_cast<double>(samples.size()));
  float peak = 1e-20F;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample - mean));
  std::vector<float> levelled(samples.size());
  std::ranges::transform(samples, levelled.begin(),
                         [=, gain = 1 / peak](float x) { return (x - mean) * gain; });
  return levelled;
}

void standardize_bands(std::vector<float>& features, Index frames, Index bands) {
  std::vector<double> sums(bands);
  std::vector<double> squares(bands);
  for (Index frame = 0; frame < frames; ++frame) {
    for (Index band = 0; band < bands; ++band) {
      const double value = features[(frame * bands) + band];
      sums[band] += value;
      squares[band] += value * value;
    }
  }
  std::vector<float> means(bands);
  std::vector<float> scales(bands);
  for (Index band = 0; band < bands; ++band) {
    const double mean = sums[band] / static_cast<double>(frames);
    means[band] = static_cast<float>(mean);
    scales[band] = static_cast<float>(
        1 / std::sqrt((squares[band] / static_cast<double>(frames)) - (mean * mean) + 1e-5));
  }
  for (Index frame = 0; frame < frames; ++frame) {
    float* row = &features[frame * bands];
    for (Index band = 0; band < bands; ++band) row[band] = (row[band] - means[band]) * scales[band];
  }
}

}  // namespace

struct FrontEnd::Tables {
  Index hop;
  Index fft_size;
  std::vector<float> window;
  std::vector<kernels::SpectrumFilter> filters;
};

FrontEnd::FrontEnd(const FrontEndOptions& options) : options_(options) {
  const Index window = std::llround(options.window_ms * options.sample_rate / 1000);
  const Index hop = std::llround(options.hop_ms * options.sample_rate / 1000);
  require(window >= 4 && hop >= 1 && options.bands >= 1,
          "{} bands of {} ms every {} ms at {} Hz make no features", options.bands, options.window_ms,
          options.hop_ms, options.sample_rate);
  require(options.low_hz >= 0 && options.low_hz < options.sample_rate / 2.0,
          "low_hz must be below half the sample rate, not {}", options.low_hz);
  const auto fft_size = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(window)));
  tables_ =
      std::make_shared<Tables>(Tables{hop, fft_size, periodic_hann(window), mel_filters(options, fft_size)});
}

Index FrontEnd::frames(Index samples) const {
  const Index spare = samples - std::ssize(tables_->window);
  return spare < 0 ? 0 : 1 + (spare / tables_->hop);
}

double FrontEnd::frame_seconds() const { return static_cast<double>(tables_->hop) / options_.sample_rate; }

std::vector<float> FrontEnd::operator()(std::span<const float> samples) const {
  const Index count = frames(std::ssize(samples));
  if (count == 0) return {};
  const bool normalize = options_.normalization == Normalization::utterance;
  const std::vector<float> levelled = normalize ? level(samples) : std::vector<float>();
  std::vector<float> features(count * options_.bands);
  run(kernels::LogMel{.frames = count,
                      .hop = tables_->hop,
                      .fft_size = tables_->fft_size,
                      .window = tables_->window,
                      .filters = tables_->filters,
                      .floor = static_cast<float>(options_.floor),
                      .samples = normalize ? levelled.data() : samples.data(),
                      .features = features.data()});
  if (normalize) standardize_bands(features, count, options_.bands);
  return features;
}

}  // namespace asr

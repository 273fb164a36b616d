#include "asr/data/front_end.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "asr/core/check.h"
#include "asr/data/feature_stream.h"
#include "asr/kernels/log_mel.h"
#include "features/whisper_features.h"

namespace asr {
namespace {

// Slaney's scale has a mel every 200 / 3 Hz up to 1 kHz, and then 27 mels for each factor of 6.4.
constexpr double slaney_knee_hz = 1000;
constexpr double slaney_knee_mel = 15;

double to_mel(double hz, MelScale scale) {
  if (scale == MelScale::htk) return 2595 * std::log10(1 + (hz / 700));
  const double ratio = hz / slaney_knee_hz;
  return ratio < 1 ? slaney_knee_mel * ratio : slaney_knee_mel + (27 * std::log(ratio) / std::log(6.4));
}

double to_hz(double mel, MelScale scale) {
  if (scale == MelScale::htk) return 700 * (std::pow(10, mel / 2595) - 1);
  return slaney_knee_hz *
         (mel < slaney_knee_mel ? mel / slaney_knee_mel : std::pow(6.4, (mel - slaney_knee_mel) / 27));
}

std::vector<float> hann(Index size, WindowShape shape) {
  const Index period = shape == WindowShape::symmetric_hann ? size - 1 : size;
  std::vector<float> window(size);
  for (Index n = 0; n < size; ++n) {
    const double phase = 2 * std::numbers::pi * static_cast<double>(n) / static_cast<double>(period);
    window[n] = static_cast<float>(0.5 - (0.5 * std::cos(phase)));
  }
  return window;
}

std::vector<kernels::SpectrumFilter> mel_filters(const FrontEndOptions& options, Index fft_size) {
  const MelScale scale = options.mel_scale;
  const double low = to_mel(options.low_hz, scale);
  const double step = (to_mel(options.sample_rate / 2.0, scale) - low) / (options.bands + 1);
  const double bins_per_hz = static_cast<double>(fft_size) / options.sample_rate;
  const bool mfcc = options.type == FeatureType::mfcc;
  const Index lowest_bin = mfcc ? static_cast<Index>(1.5 + (options.low_hz * bins_per_hz)) : 0;
  std::vector<kernels::SpectrumFilter> filters;
  for (int band = 0; band < options.bands; ++band) {
    const auto edge = [&](int offset) { return to_hz(low + (step * (band + offset)), scale) * bins_per_hz; };
    const auto along = [&](double bin) { return mfcc ? to_mel(bin / bins_per_hz, scale) : bin; };
    const double left = along(edge(0));
    const double peak = along(edge(1));
    const double right = along(edge(2));
    const double height = scale == MelScale::slaney ? 2 * bins_per_hz / (edge(2) - edge(0)) : 1;
    kernels::SpectrumFilter filter{std::max(static_cast<Index>(edge(0)) + 1, lowest_bin), {}};
    for (Index bin = filter.first_bin; static_cast<double>(bin) < edge(2) && bin <= fft_size / 2; ++bin) {
      const double at = along(static_cast<double>(bin));
      filter.weights.push_back(
          static_cast<float>(height * std::min((at - left) / (peak - left), (right - at) / (right - peak))));
    }
    // MFCCs may have an empty mel band, because TensorFlow allows it and DeepSpeech models were trained that
    // way.
    require(mfcc || !filter.weights.empty(),
            "{} mel bands are too narrow for a {}-point FFT; use fewer, or a longer window", options.bands,
            fft_size);
    filters.push_back(std::move(filter));
  }
  return filters;
}

// Returns the [bands, coefficients] DCT-II matrix. Unlike an orthonormal DCT, it scales the first coefficient
// like the others.
std::vector<float> cosines(const FrontEndOptions& options) {
  std::vector<float> table;
  for (int band = 0; band < options.bands; ++band) {
    for (int order = 0; order < options.coefficients; ++order) {
      table.push_back(static_cast<float>(std::sqrt(2.0 / options.bands) *
                                         std::cos(std::numbers::pi * order * (band + 0.5) / options.bands)));
    }
  }
  return table;
}

std::vector<float> cepstra(std::span<const float> energies, std::span<const float> cosines, Index bands) {
  const Index width = std::ssize(cosines) / bands;
  std::vector<float> result(std::ssize(energies) / bands * width);
  for (Index at = 0; at < std::ssize(energies); ++at) {
    float* row = &result[at / bands * width];
    const float* weights = &cosines[at % bands * width];
    for (Index order = 0; order < width; ++order) row[order] += energies[at] * weights[order];
  }
  return result;
}

// Removes the DC offset and scales the peak to 1. Otherwise the recording level would decide which energies
// fall below the logarithm's floor.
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

std::vector<float> standardized(std::span<const float> samples) {
  const auto count = static_cast<double>(samples.size());
  const double mean = std::reduce(samples.begin(), samples.end(), 0.0) / count;
  const double squares = std::transform_reduce(samples.begin(), samples.end(), 0.0, std::plus(),
                                               [=](double x) { return (x - mean) * (x - mean); });
  std::vector<float> result(samples.size());
  std::ranges::transform(samples, result.begin(),
                         [=, gain = 1 / std::sqrt((squares / count) + 1e-7)](double x) {
                           return static_cast<float>((x - mean) * gain);
                         });
  return result;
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

// A single frame has no sample deviation, and becomes zeros.
void standardize_per_feature(std::vector<float>& features, Index frames, Index bands) {
  const auto for_each_value = [&](const auto& body) {
    for (Index frame = 0; frame < frames; ++frame) {
      float* const row = &features[frame * bands];
      for (Index band = 0; band < bands; ++band) body(row[band], band);
    }
  };
  std::vector<double> means(bands);
  for_each_value([&](double value, Index band) { means[band] += value; });
  for (double& mean : means) mean /= static_cast<double>(frames);
  std::vector<double> scales(bands);
  for_each_value(
      [&](double value, Index band) { scales[band] += (value - means[band]) * (value - means[band]); });
  for (double& scale : scales)
    scale = 1 / (std::sqrt(scale / static_cast<double>(std::max<Index>(frames - 1, 1))) + 1e-5);
  for_each_value(
      [&](float& value, Index band) { value = static_cast<float>((value - means[band]) * scales[band]); });
}

// Applies the pre-emphasis filter, which keeps the first sample, and adds zeros at both ends.
std::vector<float> emphasized(std::span<const float> samples, float coefficient, Index padding) {
  std::vector<float> result(std::ssize(samples) + (2 * padding));
  float previous = 0;
  float* next = result.data() + padding;
  for (const float sample : samples) *next++ = sample - (coefficient * std::exchange(previous, sample));
  return result;
}

void require_spectrogram(FeatureType type) {
  require(type != FeatureType::waveform && type != FeatureType::whisper, ErrorKind::unsupported,
          "a {} front end has no spectrogram", type == FeatureType::waveform ? "waveform" : "Whisper");
}

}  // namespace

struct FrontEnd::Tables {
  Index hop;
  Index fft_size;
  std::vector<float> window;
  std::vector<kernels::SpectrumFilter> filters;
  std::vector<float> cosines;

  kernels::Framing framing(Index frames) const { return {frames, hop, fft_size, window}; }
};

FrontEnd::FrontEnd(const FrontEndOptions& options) : options_(options) {
  if (options.type == FeatureType::waveform) {
    require(options.normalization != Normalization::running,
            R"(a waveform has no bands for a running mean; set its normalization to "utterance" or "none")");
    require(options.normalization != Normalization::per_feature,
            R"(a waveform has no bands to normalise; set its normalization to "utterance" or "none")");
    tables_ = std::make_shared<Tables>(Tables{.hop = 1, .fft_size = 1, .window = {1}});
    return;
  }
  const Index window = std::llround(options.window_ms * options.sample_rate / 1000);
  const Index hop = std::llround(options.hop_ms * options.sample_rate / 1000);
  require(window >= 4 && hop >= 1 && options.bands >= 1,
          "cannot compute features with {} bands, a {} ms window and a {} ms hop at {} Hz", options.bands,
          options.window_ms, options.hop_ms, options.sample_rate);
  if (options.type == FeatureType::whisper) {
    require(options.padded_seconds * options.sample_rate >= static_cast<double>(std::max(window, hop)),
            "padded_seconds must be at least a window and a hop, not {}", options.padded_seconds);
    FrontEndOptions slaney = options;
    slaney.low_hz = 0;
    slaney.mel_scale = MelScale::slaney;
    tables_ = std::make_shared<Tables>(
        Tables{hop, window, hann(window, WindowShape::periodic_hann), mel_filters(slaney, window)});
    return;
  }
  require(options.low_hz >= 0 && options.low_hz < options.sample_rate / 2.0,
          "low_hz must be below half the sample rate, not {}", options.low_hz);
  const bool mfcc = options.type == FeatureType::mfcc;
  require(!mfcc || (options.coefficients >= 1 && options.coefficients <= options.bands),
          "{} mel bands cannot give {} MFCC coefficients", options.bands, options.coefficients);
  const auto fft_size = static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(window)));
  tables_ = std::make_shared<Tables>(Tables{hop, fft_size, hann(window, options.window_shape),
                                            mel_filters(options, fft_size),
                                            mfcc ? cosines(options) : std::vector<float>()});
}

Index FrontEnd::frames(Index samples) const {
  if (options_.type == FeatureType::whisper) {
    const Index padded = std::llround(options_.padded_seconds * options_.sample_rate);
    return samples == 0 ? 0 : std::max(samples, padded) / tables_->hop;
  }
  if (options_.centered && options_.type != FeatureType::waveform) return samples / tables_->hop;
  const Index spare = samples - std::ssize(tables_->window);
  return spare < 0 ? 0 : 1 + (spare / tables_->hop);
}

double FrontEnd::frame_seconds() const { return static_cast<double>(tables_->hop) / options_.sample_rate; }

Index FrontEnd::bins() const { return (tables_->fft_size / 2) + 1; }

std::vector<float> FrontEnd::operator()(std::span<const float> samples) const {
  const Index count = frames(std::ssize(samples));
  if (count == 0) return {};
  if (options_.type == FeatureType::whisper)
    return whisper_features(samples, tables_->framing(count), tables_->filters);
  if (options_.type == FeatureType::waveform)
    return options_.normalization == Normalization::none ? std::vector(samples.begin(), samples.end())
                                                         : standardized(samples);
  std::vector<float> storage;
  return features(count, conditioned(samples, storage), nullptr);
}

std::vector<float> FrontEnd::spectrogram(std::span<const float> samples) const {
  require_spectrogram(options_.type);
  const Index count = frames(std::ssize(samples));
  if (count == 0) return {};
  std::vector<float> power(count * bins());
  std::vector<float> storage;
  run(kernels::Spectrogram{tables_->framing(count), conditioned(samples, storage), power.data()});
  return power;
}

std::vector<float> FrontEnd::from_spectrogram(std::span<const float> power) const {
  require_spectrogram(options_.type);
  require(std::ssize(power) % bins() == 0, "{} values are not whole frames of {} bins", power.size(), bins());
  return power.empty() ? std::vector<float>() : features(std::ssize(power) / bins(), nullptr, power.data());
}

const float* FrontEnd::conditioned(std::span<const float> samples, std::vector<float>& storage) const {
  if (options_.normalization == Normalization::utterance) {
    storage = level(samples);
    samples = storage;
  }
  if (options_.preemphasis == 0 && !options_.centered) return samples.data();
  const Index padding = options_.centered ? (std::ssize(tables_->window) + 1) / 2 : 0;
  storage = emphasized(samples, static_cast<float>(options_.preemphasis), padding);
  return storage.data();
}

std::vector<float> FrontEnd::features(Index frames, const float* samples, const float* power) const {
  const bool mfcc = options_.type == FeatureType::mfcc;
  std::vector<float> values(frames * options_.bands);
  run(kernels::LogMel{.framing = tables_->framing(frames),
                      .filters = tables_->filters,
                      .magnitudes = mfcc,
                      .floor = static_cast<float>(options_.floor),
                      .samples = samples,
                      .power = power,
                      .features = values.data()});
  if (mfcc) values = cepstra(values, tables_->cosines, options_.bands);
  if (options_.normalization == Normalization::utterance) standardize_bands(values, frames, options_.width());
  if (options_.normalization == Normalization::per_feature)
    standardize_per_feature(values, frames, options_.width());
  if (options_.normalization == Normalization::running) RunningMean(*this).normalize(values);
  return values;
}

}  // namespace asr

#include "asr/models/voice_detector.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "asr/core/units.h"
#include "asr/kernels/parallel.h"
#include "asr/layers/pointwise.h"

namespace asr {
namespace {

// A frame is heard with the samples before it, and is extended by reflection after its end.
constexpr Index frame_context = 64;
constexpr Index heard_samples = frame_context + VoiceDetector::frame_samples;
constexpr Index fourier_size = 256;
constexpr Index fourier_bins = (fourier_size / 2) + 1;
constexpr Index spectra_a_frame = 4;
constexpr Index detector_width = VoiceDetector::convolution_channels.back();

// Brings the loudest sample within a second of each frame up to the level of ordinary speech.
std::vector<float> automatic_gains(std::span<const float> samples) {
  constexpr float ordinary_peak = 0.3F;
  constexpr float most_gain = 1000;
  constexpr Index reach = VoiceDetector::sample_rate / VoiceDetector::frame_samples;
  std::vector<float> peaks(divide_up(std::ssize(samples), VoiceDetector::frame_samples));
  for (Index i = 0; i < std::ssize(samples); ++i) {
    float& peak = peaks[i / VoiceDetector::frame_samples];
    peak = std::max(peak, std::abs(samples[i]));
  }
  std::vector<float> gains;
  for (Index frame = 0; frame < std::ssize(peaks); ++frame) {
    const float nearby = *std::max_element(peaks.begin() + std::max<Index>(frame - reach, 0),
                                           peaks.begin() + std::min(frame + reach + 1, std::ssize(peaks)));
    gains.push_back(ordinary_peak / std::clamp(nearby, ordinary_peak / most_gain, ordinary_peak));
  }
  return gains;
}

}  // namespace

VoiceDetector::VoiceDetector(const std::map<std::string, Tensor>& weights)
    : parameters_(host_, 0, [weights](const std::string& name, const Shape&) { return weights.at(name); }),
      fourier_(parameters_, "fourier", fourier_size, 2 * fourier_bins, false),
      lstm_(parameters_, "lstm", detector_width, {.hidden = detector_width}),
      output_(parameters_, "output", detector_width, 1) {
  for (std::size_t i = 0; i < convolution_strides.size(); ++i) {
    convolutions_.emplace_back(parameters_, fmt::format("conv{}", i + 1), convolution_channels[i],
                               convolution_channels[i + 1],
                               ConvolutionOptions{.time = Window::centred(3, convolution_strides[i])});
  }
}

// The convolutions take each frame as an utterance of four spectra, and reduce it to one vector.
Sequence VoiceDetector::encode_frames(Context& ctx, std::span<const float> samples, Index first_frame,
                                      std::span<const float> gains) const {
  const Index frames = std::ssize(gains);
  const Index spectra = frames * spectra_a_frame;
  const Sequence windows{Tensor::empty(ctx, {1, spectra, fourier_size}),
                         Lengths(ctx, {static_cast<std::int32_t>(spectra)})};
  float* window = windows.values.data();
  for (Index frame = 0; frame < frames; ++frame) {
    std::array<float, heard_samples + frame_context> heard{};
    const Index start = ((first_frame + frame) * frame_samples) - frame_context;
    for (Index i = std::max<Index>(-start, 0); i < std::min(heard_samples, std::ssize(samples) - start); ++i)
      heard[i] = gains[frame] * samples[start + i];
    for (Index i = 0; i < frame_context; ++i) heard[heard_samples + i] = heard[heard_samples - 2 - i];
    for (Index i = 0; i < spectra_a_frame; ++i)
      window = std::copy_n(&heard[i * fourier_size / 2], fourier_size, window);
  }

  const Sequence transformed = fourier_(ctx, windows);
  Sequence x{Tensor::empty(ctx, {frames, spectra_a_frame, fourier_bins}),
             Lengths(ctx, std::vector<std::int32_t>(frames, spectra_a_frame))};
  for (Index row = 0; row < spectra; ++row) {
    const float* const real = transformed.values.data() + (row * 2 * fourier_bins);
    const float* const imaginary = real + fourier_bins;
    std::transform(real, imaginary, imaginary, x.values.data() + (row * fourier_bins),
                   [](float a, float b) { return std::sqrt((a * a) + (b * b)); });
  }
  for (const Convolution& convolve : convolutions_) x = relu(ctx, convolve(ctx, x));
  return {x.values.reshape({1, frames, detector_width}), Lengths(ctx, {static_cast<std::int32_t>(frames)})};
}

std::vector<float> VoiceDetector::probabilities(std::span<const float> samples, std::span<const float> gains,
                                                int threads) const {
  constexpr Index block_frames = 256;
  const ContextOptions one_thread{.pool = PoolPolicy::unpooled, .threads = 1, .precision = Precision::f32};
  std::vector<Tensor> blocks(divide_up(std::ssize(gains), block_frames));
  kernels::parallel_for(threads, std::ssize(blocks), [&](Index i) {
    Context ctx(Device::cpu(), one_thread);
    const Index first = i * block_frames;
    blocks[i] = encode_frames(ctx, samples, first,
                              gains.subspan(first, std::min(block_frames, std::ssize(gains) - first)))
                    .values;
  });
  Context ctx(Device::cpu(), one_thread);
  std::vector<float> all;
  LstmState state;
  for (const Tensor& block : blocks) {
    const LstmResult result =
        lstm_(ctx, {block, Lengths(ctx, {static_cast<std::int32_t>(block.dim(1))})}, state);
    state = result.last;
    const std::vector<float> own = sigmoid(ctx, output_(ctx, relu(ctx, result.output))).values.to_host(ctx);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

std::vector<float> VoiceDetector::probabilities(std::span<const float> samples) const {
  return probabilities(samples, std::vector<float>(divide_up(std::ssize(samples), frame_samples), 1), 1);
}

std::vector<SampleRange> VoiceDetector::find_voice(std::span<const float> samples, int threads) const {
  return ranges_of_voice(probabilities(samples, automatic_gains(samples), threads), std::ssize(samples));
}

std::vector<SampleRange> ranges_of_voice(std::span<const float> probabilities, Index samples) {
  constexpr Index fewest_likely_frames = 3;
  const auto is_likely = [](float probability) { return probability >= 0.5F; };
  const auto is_possible = [](float probability) { return probability >= 0.15F; };
  const auto sample_at = [&](auto frame) {
    return std::min((frame - probabilities.begin()) * VoiceDetector::frame_samples, samples);
  };
  std::vector<SampleRange> ranges;
  for (auto end = probabilities.begin(); end != probabilities.end();) {
    const auto first = std::find_if(end, probabilities.end(), is_possible);
    end = std::find_if_not(first, probabilities.end(), is_possible);
    if (std::count_if(first, end, is_likely) >= fewest_likely_frames)
      ranges.push_back({sample_at(first), sample_at(end)});
  }
  return ranges;
}

}  // namespace asr

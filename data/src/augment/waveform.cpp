#include "augment/waveform.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/data/audio.h"
#include "asr/data/audio_stream.h"
#include "manifests/changed_file.h"

namespace asr::waveform {
namespace {

float gain_of(double decibels) { return static_cast<float>(std::pow(10, decibels / 20)); }

float peak_of(std::span<const float> samples) {
  float peak = 1e-16F;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample));
  return peak;
}

void set_peak(std::span<float> samples, float peak) {
  const float gain = peak / peak_of(samples);
  for (float& sample : samples) sample *= gain;
}

// Adds a random segment of a noise clip to the start of `sum`, and returns the part of `sum` that is still
// unfilled.
std::span<float> add_part(std::span<float> sum, const Utterance& clip, int sample_rate, Random& random) {
  const Index spare = std::max<Index>(clip.measured.samples - std::ssize(sum), 0);
  Excerpt excerpt = clip.excerpt;
  excerpt.start +=
      static_cast<double>(random.below(std::max<Index>(spare - (sample_rate / 100), 1))) / sample_rate;
  AudioStream audio(clip.audio, sample_rate, excerpt);
  for (std::span<const float> block = audio.next(); !block.empty(); block = audio.next()) {
    const std::size_t count = std::min(block.size(), sum.size());
    for (std::size_t i = 0; i < count; ++i) sum[i] += block[i];
    sum = sum.subspan(count);
    if (sum.empty()) break;
  }
  return sum;
}

}  // namespace

void set_volume(std::span<float> samples, double dbfs) {
  constexpr double full_scale = 3.0103;
  set_peak(samples, gain_of(dbfs - full_scale));
  for (float& sample : samples) sample = std::clamp(sample, -1.0F, 1.0F);
}

void overlay(std::span<float> samples, std::span<const float> noise, double snr_db) {
  const float peak = peak_of(samples);
  const double gain = double{peak} / peak_of(noise) * gain_of(-snr_db);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] += static_cast<float>(gain * noise[i]);
  set_peak(samples, peak);
}

void reverberate(std::span<float> samples, double delay, double decay_db) {
  // Echoes below this level are dropped, because in digital silence they would decay into slow subnormal
  // numbers.
  constexpr float inaudible = 1e-20F;
  const std::vector<float> dry(samples.begin(), samples.end());
  const float feedback = gain_of(-decay_db);
  // Prime ratios between the delays keep the echoes of the comb filters from coinciding.
  for (const int prime : {17, 19, 23, 29, 31}) {
    const auto lag = static_cast<std::size_t>(std::max(16.0, delay * prime / 17));
    std::vector<float> wet = dry;
    for (std::size_t i = lag; i < wet.size(); ++i)
      wet[i] += std::abs(wet[i - lag]) < inaudible ? 0 : feedback * wet[i - lag];
    for (std::size_t i = 0; i < wet.size(); ++i) samples[i] += wet[i];
  }
  set_peak(samples, peak_of(dry));
}

void limit_band(std::vector<float>& samples, double sample_rate, double through_rate) {
  const std::size_t size = samples.size();
  samples = resample(resample(samples, sample_rate, through_rate), through_rate, sample_rate);
  samples.resize(size);
}

void add_noise(std::span<float> sum, const Manifest& noises, int sample_rate, Random& random) {
  while (!sum.empty()) {
    const Utterance& clip = noises.utterances[random.below(std::ssize(noises.utterances))];
    try {
      const std::size_t before = sum.size();
      sum = add_part(sum, clip, sample_rate, random);
      require(sum.size() < before, "{}: has no samples", clip.audio);
    } catch (const Error& error) {
      throw changed_file_error(error);
    }
  }
}

}  // namespace asr::waveform

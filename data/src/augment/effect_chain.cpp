#include "asr/data/effect_chain.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/file.h"
#include "asr/data/audio_names.h"
#include "asr/data/corpus.h"
#include "augment/stripes.h"
#include "augment/waveform.h"

namespace asr {
namespace {

using Domain = Effect::Domain;
using Kind = Effect::Kind;

Manifest list_noises(const std::filesystem::path& source) {
  Manifest noises{source.string()};
  if (is_recording(source)) noises.utterances.push_back({source.string()});
  if (is_folder(source)) {
    for (std::string& file : files_under(source, &is_recording))
      noises.utterances.push_back({std::move(file)});
  }
  return noises.utterances.empty() ? read_manifest(source, Wanted::audio) : noises;
}

Manifest read_noises(const std::filesystem::path& source, int sample_rate, int threads) {
  Manifest noises = list_noises(source);
  keep_if_valid(noises, threads, [&](Utterance& clip) {
    clip.measured = measure_clip(clip, sample_rate);
    require(clip.measured.samples >= sample_rate / 100, "{}: is too short to use as noise", clip.audio);
  });
  if (noises.utterances.empty())
    fail("{}: has no usable noise, for example {}", noises.name, noises.describe(noises.skipped.at(0)));
  return noises;
}

// A row-major [frames, width] matrix. A waveform has a width of 1.
struct FrameMatrix {
  std::vector<float> values;
  Index width = 1;
  double frame_ms = 0;

  Index frames() const { return std::ssize(values) / width; }
};

// Linear interpolation of element `to` when an array is resized from `from_size` to `to_size`.
struct Interpolation {
  Interpolation(Index to, Index to_size, Index from_size) {
    const double place = static_cast<double>(to * from_size) / static_cast<double>(to_size);
    before = static_cast<Index>(place);
    after = std::min(before + 1, from_size - 1);
    weight = static_cast<float>(place - static_cast<double>(before));
  }

  float of(const float* values, Index stride) const {
    return values[before * stride] + (weight * (values[after * stride] - values[before * stride]));
  }

  Index before;
  Index after;
  float weight;
};

void stretch_time(FrameMatrix& matrix, Index frames) {
  std::vector<float> stretched(frames * matrix.width);
  for (Index frame = 0; frame < frames; ++frame) {
    const Interpolation source(frame, frames, matrix.frames());
    for (Index bin = 0; bin < matrix.width; ++bin)
      stretched[(frame * matrix.width) + bin] = source.of(&matrix.values[bin], matrix.width);
  }
  matrix.values = std::move(stretched);
}

// Shifts the pitch by scaling the frequency axis. Bins pushed past the top are dropped, and vacated bins are
// zero.
void stretch_frequency(FrameMatrix& matrix, double factor) {
  const auto bins = static_cast<Index>(static_cast<double>(matrix.width) * factor);
  std::vector<Interpolation> sources;
  sources.reserve(matrix.width);
  for (Index bin = 0; bin < std::min(bins, matrix.width); ++bin)
    sources.emplace_back(bin, bins, matrix.width);
  std::vector<float> stretched(matrix.values.size());
  for (Index row = 0; row < std::ssize(stretched); row += matrix.width) {
    for (Index bin = 0; bin < std::ssize(sources); ++bin)
      stretched[row + bin] = sources[bin].of(&matrix.values[row], 1);
  }
  matrix.values = std::move(stretched);
}

}  // namespace

// Applies the chain's effects to one utterance.
class EffectChain::Pass {
 public:
  Pass(const EffectChain& chain, double progress, Random random, Fit fit)
      : chain_(chain), progress_(progress), root_(random), random_(random), fit_(fit) {}

  std::vector<float> through(Domain domain, FrameMatrix matrix) {
    for (const Effect& effect : chain_.effects_) {
      effect_ = &effect;
      random_ = root_.fork(effect_ - chain_.effects_.data());
      if (effect.domain == domain && random_.uniform(0, 1) < draw("p")) apply(matrix);
    }
    return std::move(matrix.values);
  }

 private:
  double draw(std::string_view key) { return effect_->amounts.at(key).draw(progress_, random_); }
  Index draw_count(std::string_view key) { return std::llround(draw(key)); }

  void apply(FrameMatrix& matrix) {
    switch (effect_->kind) {
      case Kind::overlay: overlay(matrix.values); break;
      case Kind::reverb: {
        const double delay = draw("delay") / matrix.frame_ms;
        waveform::reverberate(matrix.values, delay, draw("decay"));
        break;
      }
      case Kind::resample: waveform::limit_band(matrix.values, sample_rate_, std::round(draw("rate"))); break;
      case Kind::volume: waveform::set_volume(matrix.values, draw("dbfs")); break;
      case Kind::pitch: stretch_frequency(matrix, draw("pitch")); break;
      case Kind::tempo: change_tempo(matrix); break;
      case Kind::frequency_mask: mask_frequencies(matrix); break;
      case Kind::time_mask: mask_times(matrix); break;
    }
  }

  void overlay(std::span<float> samples) {
    std::vector<float> noise(samples.size());
    for (Index left = draw_count("layers"); left > 0; --left)
      waveform::add_noise(noise, chain_.noises_.at(effect_->source), sample_rate_, random_);
    waveform::overlay(samples, noise, draw("snr"));
  }

  void change_tempo(FrameMatrix& matrix) {
    double frames = static_cast<double>(matrix.frames()) / draw("factor");
    if (const double longest = draw("max_time"); longest > 0)
      frames = std::min(frames, longest / matrix.frame_ms);
    if (frames >= 1 && fit_(static_cast<Index>(frames))) stretch_time(matrix, static_cast<Index>(frames));
  }

  // Places a mask of the given size at random. It covers at least one element, but never the whole extent.
  Stripe draw_stripe(double size, Index extent) {
    const Index width = std::min(std::max<Index>(static_cast<Index>(size), 1), extent - 1);
    return place_stripe(width, extent, random_);
  }

  void mask_frequencies(FrameMatrix& matrix) {
    for (Index left = draw_count("n"); left > 0; --left)
      zero_bands(matrix.values, matrix.width, draw_stripe(std::round(draw("size")), matrix.width));
  }

  void mask_times(FrameMatrix& matrix) {
    for (Index left = draw_count("n"); left > 0 && matrix.frames() > 0; --left)
      zero_frames(matrix.values, matrix.width, draw_stripe(draw("size") / matrix.frame_ms, matrix.frames()));
  }

  const EffectChain& chain_;
  int sample_rate_ = chain_.front_end_.options().sample_rate;
  double progress_;
  Random root_;
  Random random_;  // The random number generator of the effect that is being applied.
  const Effect* effect_ = nullptr;
  Fit fit_;
};

EffectChain::EffectChain(std::span<const std::string> effects, FrontEnd front_end, int threads)
    : front_end_(std::move(front_end)) {
  for (const std::string& text : effects) {
    const std::filesystem::path& source = effects_.emplace_back(Effect::parse(text)).source;
    require(front_end_.options().type != FeatureType::waveform || effects_.back().domain <= Domain::signal,
            ErrorKind::unsupported,
            "{}: this model reads the waveform, and has no spectrogram to change; use the speeds and masks "
            "of [augment]",
            text);
    if (!source.empty() && !noises_.contains(source))
      noises_[source] = read_noises(source, front_end_.options().sample_rate, threads);
  }
}

std::vector<float> EffectChain::waveform(std::vector<float> samples, double progress, Random random) const {
  const auto always = [](Index) { return true; };
  Pass pass(*this, progress, random, always);
  for (const Domain domain : {Domain::recording, Domain::signal})
    samples = pass.through(domain, {std::move(samples), 1, 1000.0 / front_end_.options().sample_rate});
  return samples;
}

std::vector<float> EffectChain::features(std::vector<float> samples, double progress, Random random,
                                         Fit fit) const {
  if (front_end_.options().type == FeatureType::waveform)
    return front_end_(waveform(std::move(samples), progress, random));
  const double frame_ms = 1000 * front_end_.frame_seconds();
  Pass pass(*this, progress, random, fit);
  std::vector<float> power = front_end_.spectrogram(waveform(std::move(samples), progress, random));
  if (power.empty()) return {};
  power = pass.through(Domain::spectrogram, {std::move(power), front_end_.bins(), frame_ms});
  return pass.through(Domain::features,
                      {front_end_.from_spectrogram(power), front_end_.options().width(), frame_ms});
}

}  // namespace asr

#include "asr/data/splicing.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "asr/core/check.h"

namespace asr {
namespace {

// These lengths are in frames of 10 ms.
constexpr Index frame_rate = 100;
constexpr Index lead_frames = 35;
constexpr Index trail_frames = 40;
constexpr Index word_margin = 5;
constexpr Index longest_phrase = 5 * frame_rate;

// A cut needs the power to fall by this factor (10 dB) below both neighbouring words.
constexpr double least_dip = 10;

// Returns each frame's power, smoothed over 50 ms. Pre-emphasis keeps an "s" from being mistaken for a pause.
std::vector<double> frame_powers(std::span<const float> samples, Index frame_samples) {
  const Index frames = std::ssize(samples) / frame_samples;
  std::vector<double> powers(frames);
  for (Index frame = 0; frame < frames; ++frame) {
    double power = 0;
    for (Index i = std::max<Index>(frame * frame_samples, 1); i < (frame + 1) * frame_samples; ++i)
      power += std::pow(samples[i] - (0.9 * samples[i - 1]), 2);
    for (Index near = std::max<Index>(frame - 2, 0); near < std::min(frame + 3, frames); ++near)
      powers[near] += power;
  }
  return powers;
}

std::vector<float> levelled(std::span<const float> samples) {
  const auto mean = static_cast<float>(std::reduce(samples.begin(), samples.end(), 0.0) /
                                       static_cast<double>(samples.size()));
  float peak = 1e-20F;
  for (const float sample : samples) peak = std::max(peak, std::abs(sample - mean));
  std::vector<float> result(samples.size());
  std::ranges::transform(samples, result.begin(), [=](float x) { return (x - mean) / peak * 0x1p14F; });
  return result;
}

}  // namespace

std::vector<Phrase> cut_into_phrases(std::span<const float> samples, int sample_rate,
                                     std::span<const TimedWord> words) {
  const Index frame_samples = std::max<Index>(sample_rate / frame_rate, 1);
  if (words.empty() || std::ssize(samples) < frame_samples) return {};
  const std::vector<float> signal = levelled(samples);
  const std::vector<double> powers = frame_powers(signal, frame_samples);
  const Index frames = std::ssize(powers);
  const auto frame_at = [&](double seconds, Index shift = 0) {
    const Index frame = std::llround(seconds * sample_rate / static_cast<double>(frame_samples));
    return std::clamp<Index>(frame + shift, 0, frames - 1);
  };
  const auto loudest = [&](const TimedWord& word) {
    return *std::max_element(powers.begin() + frame_at(word.start, -word_margin),
                             powers.begin() + frame_at(word.end, word_margin) + 1);
  };

  std::vector<Phrase> phrases;
  Phrase phrase;
  Index begin = frame_at(words.front().start, -lead_frames);
  for (std::size_t i = 0; i < words.size(); ++i) {
    phrase.words.push_back(words[i].text);
    Index end = frame_at(words[i].end, trail_frames - 1) + 1;
    if (i + 1 < words.size()) {
      const Index first = frame_at(words[i].end);
      const Index last = std::max(frame_at(words[i + 1].start), first + 1);
      end = std::min_element(powers.begin() + first, powers.begin() + last) - powers.begin();
      if (end <= begin || least_dip * powers[end] >= std::min(loudest(words[i]), loudest(words[i + 1])))
        continue;
    }
    for (Index at = begin * frame_samples; at < end * frame_samples; ++at)
      phrase.samples.push_back(static_cast<std::int16_t>(std::lround(signal[at])));
    if (end > begin && end - begin <= longest_phrase) phrases.push_back(std::move(phrase));
    phrase = {};
    begin = end;
  }
  return phrases;
}

Splicer::Splicer(std::vector<Phrase> phrases) : phrases_(std::move(phrases)) {
  require(!phrases_.empty(), "there are no phrases to splice");
  std::map<std::string_view, double> counts;
  for (const Phrase& phrase : phrases_) {
    for (const std::string& word : phrase.words) ++counts[word];
  }
  double sum = 0;
  for (const Phrase& phrase : phrases_) {
    double weight = 0;
    for (const std::string& word : phrase.words) weight = std::max(weight, 1 / std::sqrt(counts[word]));
    summed_weights_.push_back(sum += weight);
  }
}

Phrase Splicer::draw(Random random) const {
  Phrase joined;
  for (Index left = 2 + random.below(4); left > 0; --left) {
    const double place = static_cast<double>(random.bits() >> 11U) * 0x1p-53 * summed_weights_.back();
    const Phrase& phrase =
        phrases_[std::ranges::lower_bound(summed_weights_, place) - summed_weights_.begin()];
    joined.samples.insert(joined.samples.end(), phrase.samples.begin(), phrase.samples.end());
    joined.words.insert(joined.words.end(), phrase.words.begin(), phrase.words.end());
  }
  return joined;
}

}  // namespace asr

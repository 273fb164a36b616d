#include "asr/data/feature_stream.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"

namespace asr {
namespace {

constexpr double memory_seconds = 3;
// Features get this fixed scale, since log energies of speech have a standard deviation of about 3. Dividing
// by a running deviation would make a pause as loud as a word.
constexpr double running_scale = 1.0 / 3;

// Returns the feature value below which a frame is digital silence, as from a muted microphone. Such frames
// must not update the running mean, or ordinary room noise would then look like speech.
double level_of_silence(const FrontEndOptions& options) {
  return options.type == FeatureType::log_mel ? std::log(1.05 * options.floor) : -HUGE_VAL;
}

FrontEndOptions unnormalized(FrontEndOptions options) {
  if (const std::optional<std::string> reason = why_features_cannot_stream(options))
    fail(ErrorKind::unsupported, "the model cannot stream, because {}", *reason);
  options.normalization = Normalization::none;
  return options;
}

}  // namespace

std::optional<std::string> why_features_cannot_stream(const FrontEndOptions& options) {
  if (options.type == FeatureType::whisper || options.normalization == Normalization::utterance ||
      options.normalization == Normalization::per_feature)
    return "its features are normalised over the whole utterance";
  if (options.type != FeatureType::waveform && (options.centered || options.preemphasis != 0))
    return "its features use centred frames or pre-emphasis";
  return std::nullopt;
}

RunningMean::RunningMean(const FrontEnd& front_end)
    : means_(front_end.options().width()),
      silent_below_(level_of_silence(front_end.options())),
      longest_memory_(std::max(memory_seconds / front_end.frame_seconds(), 2.0)) {}

void RunningMean::normalize(std::span<float> features) {
  for (; !features.empty(); features = features.subspan(means_.size())) {
    if (const std::span<float> frame = features.first(means_.size());
        std::ranges::max(frame) < silent_below_) {
      std::ranges::fill(frame, 0);
      continue;
    }
    memory_ = std::min(memory_ + 1, longest_memory_);
    for (std::size_t band = 0; band < means_.size(); ++band) {
      means_[band] += (features[band] - means_[band]) / memory_;
      features[band] = static_cast<float>((features[band] - means_[band]) * running_scale);
    }
  }
}

FeatureStream::FeatureStream(const FrontEndOptions& options)
    : plain_(unnormalized(options)),
      normalizes_(options.normalization == Normalization::running),
      hop_(std::llround(plain_.frame_seconds() * options.sample_rate)),
      mean_(plain_) {}

std::vector<float> FeatureStream::feed(std::span<const float> samples) {
  waiting_.insert(waiting_.end(), samples.begin(), samples.end());
  const Index passed = std::min(next_frame_, std::ssize(waiting_));
  waiting_.erase(waiting_.begin(), waiting_.begin() + passed);
  next_frame_ += (plain_.frames(std::ssize(waiting_)) * hop_) - passed;
  std::vector<float> features = plain_(waiting_);
  if (normalizes_) mean_.normalize(features);
  return features;
}

void FeatureStream::restart() {
  mean_ = RunningMean(plain_);
  waiting_.clear();
  next_frame_ = 0;
}

}  // namespace asr

#include "asr/data/feature_stream.h"

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"

namespace asr {
namespace {

constexpr double memory_seconds = 3;
// Log energies of speech spread by about 3. Dividing by their own spread would make a pause as loud as a
// word.
constexpr double running_scale = 1.0 / 3;

FrontEndOptions unnormalized(FrontEndOptions options) {
  require(options.normalization != Normalization::utterance,
          "features that are normalised by utterance cannot stream");
  options.normalization = Normalization::none;
  return options;
}

}  // namespace

RunningMean::RunningMean(Index width, double frame_seconds)
    : means_(width), longest_memory_(std::max(memory_seconds / frame_seconds, 2.0)) {}

void RunningMean::normalize(std::span<float> features) {
  for (; !features.empty(); features = features.subspan(means_.size())) {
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
      mean_(options.width(), plain_.frame_seconds()) {}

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
  mean_ = RunningMean(plain_.options().width(), plain_.frame_seconds());
  waiting_.clear();
  next_frame_ = 0;
}

}  // namespace asr

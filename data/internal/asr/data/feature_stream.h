#pragma once

#include "asr/data/front_end.h"

namespace asr {

/// `Normalization::running`, over the frames of one utterance.
class RunningMean {
 public:
  explicit RunningMean(const FrontEnd& front_end);

  /// The next [frames, width], in place.
  void normalize(std::span<float> features);

 private:
  std::vector<double> means_;
  double silent_below_;
  double longest_memory_;  // in frames
  double memory_ = 0;
};

/// Gives, some samples at a time, what a front end would for the whole. It must not normalise by utterance.
class FeatureStream {
 public:
  explicit FeatureStream(const FrontEndOptions& options);

  /// [frames, width]: those that these samples complete.
  std::vector<float> feed(std::span<const float> samples);
  /// For a new utterance.
  void restart();

 private:
  FrontEnd plain_;
  bool normalizes_;
  Index hop_;
  RunningMean mean_;
  std::vector<float> waiting_;
  Index next_frame_ = 0;  // where it starts in `waiting_`; past the end, if hops are longer than windows
};

}  // namespace asr

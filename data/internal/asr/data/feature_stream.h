#pragma once

#include <optional>
#include <string>

#include "asr/data/front_end.h"

namespace asr {

/// Completes the sentence "The model cannot stream, because ...". Empty if these features can stream.
std::optional<std::string> why_features_cannot_stream(const FrontEndOptions& options);

/// Online mean normalisation (`Normalization::running`) of one utterance's features.
class RunningMean {
 public:
  explicit RunningMean(const FrontEnd& front_end);

  /// Normalises the utterance's next [frames, width] features in place.
  void normalize(std::span<float> features);

 private:
  std::vector<double> means_;
  double silent_below_;
  double longest_memory_;  // Maximum number of frames that the running mean averages over.
  double memory_ = 0;
};

/// Streaming feature extraction: takes audio in blocks, and gives the same features as `FrontEnd` gives for
/// the whole. Per-utterance normalisation is not supported.
class FeatureStream {
 public:
  explicit FeatureStream(const FrontEndOptions& options);

  /// Returns the feature frames that these samples complete, as [frames, width].
  std::vector<float> feed(std::span<const float> samples);
  /// Clears all state, to start a new utterance.
  void restart();

 private:
  FrontEnd plain_;
  bool normalizes_;
  Index hop_;
  RunningMean mean_;
  std::vector<float> waiting_;
  // Offset of the next frame in `waiting_`. It can be past the end if the hop is longer than the window.
  Index next_frame_ = 0;
};

}  // namespace asr

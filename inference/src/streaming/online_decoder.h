#pragma once

#include "asr/data/feature_stream.h"
#include "asr/models/encoder_stream.h"
#include "recognizer_state.h"

namespace asr {

/// Runs features, encoder and search on one utterance as its samples arrive. The recogniser must outlive it.
class OnlineDecoder {
 public:
  explicit OnlineDecoder(const RecognizerState& recognizer);

  void accept(std::span<const float> samples, bool is_last);
  /// Forgets the current utterance, to start a new one.
  void restart();

  /// The number of encoder frames that have been searched.
  Index frames() const { return frames_; }
  /// The hypotheses, the best first, as if the utterance ended here.
  std::vector<ScoredPath> results() const;

 private:
  const LoadedModel& loaded_;
  const SearchPlan& plan_;
  FeatureStream features_;
  EncoderStream encoder_;
  std::unique_ptr<Search> search_;  // null until the first frame
  Index frames_ = 0;
  std::optional<float> first_sample_;
  bool is_digital_silence_ = true;  // true while every sample equals the first
};

}  // namespace asr

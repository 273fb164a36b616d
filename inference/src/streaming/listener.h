#pragma once

#include "asr/data/feature_stream.h"
#include "asr/decoder/ctc_search.h"
#include "asr/inference/transcriber.h"
#include "asr/models/encoder_stream.h"

namespace asr {

/// Recognises one utterance as its samples come: features, encoder and search. The transcriber must outlive
/// it.
class Listener {
 public:
  explicit Listener(const Transcriber& transcriber);

  void hear(std::span<const float> samples, bool is_last);
  void restart();

  /// The encoder's that have been searched.
  Index frames() const { return frames_; }
  /// The best first, if the utterance ended here.
  std::vector<ScoredPath> results() const;

 private:
  const Transcriber& transcriber_;
  FeatureStream features_;
  EncoderStream encoder_;
  std::unique_ptr<Search> search_;
  Index frames_ = 0;
  std::optional<float> first_sample_;
  bool is_silent_ = true;  // digitally
};

}  // namespace asr

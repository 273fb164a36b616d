#pragma once

#include "asr/data/chunker.h"
#include "asr/models/transcriber.h"

namespace asr {

/// Makes one result of what was heard in a recording's chunks.
class Transcriber::Joiner {
 public:
  Joiner(const Model& model, const Decoder& decoder, Keep keep);

  /// Samples in a frame of the network's output.
  Index granule() const { return granule_; }
  /// In order.
  void add(Index start, Index samples, bool overlaps, Hearing hearing);
  Result finish(Index samples) &&;

 private:
  void end_stretch(bool at_end);
  void add_logits(Index first, bool overlaps, std::span<const float> logits);
  void make_certain(Index frame, Index symbol);
  void pad_logits(Index frames);

  const Model& model_;
  const Decoder& decoder_;
  Keep keep_;
  Index classes_;
  Index granule_;
  Result result_;
  Index chunks_ = 0;
  std::vector<ScoredPath> stretch_;  // of overlapping chunks, in the recording's frames
  Index end_ = 0;                    // of the last chunk, in samples
};

}  // namespace asr

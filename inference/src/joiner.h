#pragma once

#include "asr/data/chunker.h"
#include "asr/inference/transcriber.h"

namespace asr {

/// In seconds. A model that has only heard single utterances writes no space between two.
constexpr double longest_gap_in_word = 0.35;

/// Makes one result of what was heard in a recording's chunks.
class Transcriber::Joiner {
 public:
  /// Is given the whole recording's CTC logits in order, some rows at a time.
  using LogitSink = std::function<void(std::span<const float>)>;

  /// `sink` may be empty.
  Joiner(const Model& model, const Decoder& decoder, LogitSink sink);

  const Decoder& decoder() const { return decoder_; }
  bool wants_logits() const { return static_cast<bool>(sink_); }
  /// One that cuts for this model.
  const Chunker& chunker() const { return chunker_; }

  /// In order. `samples` is the chunk's length, less what it has borrowed.
  void add(const Chunker::Chunk& chunk, Index samples, Hearing hearing);
  void finish(Index samples);

  /// Both after `finish`.
  Transcript take_transcript() { return std::move(transcript_); }
  const Path& path() const { return path_; }

 private:
  void end_stretch(bool at_end);
  void add_logits(Index first, Index seam, bool follows_cut, std::span<const float> logits);
  void make_certain(Index row, Index symbol);
  /// Cuts the held rows off at this frame, or adds blank ones up to it.
  void end_logits_at(Index frame);

  const Model& model_;
  const Decoder& decoder_;
  LogitSink sink_;
  Index classes_;
  Index granule_;  // samples in a frame of the network's output
  Chunker chunker_;
  Transcript transcript_;
  Path path_;
  Index chunks_ = 0;
  std::vector<ScoredPath> stretch_;  // of overlapping chunks, in the recording's frames
  Index end_ = 0;                    // of the last chunk, in samples
  std::vector<float> held_logits_;   // of the last chunk, whose end the next may replace
  Index held_from_ = 0;              // their first frame
};

}  // namespace asr

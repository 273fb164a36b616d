#pragma once

#include <map>

#include "asr/inference/search_plan.h"
#include "pipeline/window_reader.h"

namespace asr {

/// A pause longer than this, in seconds, ends a word. A model trained on single utterances writes no space
/// between two of them.
constexpr double longest_gap_in_word = 0.35;

/// The search's result for one chunk. By default it is that of a silent chunk: one empty hypothesis.
struct ChunkResult {
  std::vector<ScoredPath> hypotheses{1};
  std::vector<float> logits;  ///< [frames, classes]; empty unless logits were asked for.
};

/// Joins the results of one recording's chunks into one transcript, removing what overlapping chunks repeat.
class ChunkMerger {
 public:
  /// Receives the whole recording's CTC logits in order, some rows at a time.
  using LogitSink = std::function<void(std::span<const float>)>;

  /// `sink` may be empty.
  ChunkMerger(const Model& model, const SearchPlan& plan, LogitSink sink);

  /// Chunks must be added in order.
  void add(const AudioWindow::Chunk& piece, ChunkResult result);
  /// `samples` is the length of the whole recording.
  void finish(Index samples);

  /// The words so far that no later chunk can change.
  std::vector<Word> final_words() const;

  /// These two may be called once each, after `finish`.
  Transcript take_transcript() { return std::move(transcript_); }
  Path take_path() { return std::move(path_); }

 private:
  Transcript spelt(const Path& path) const;
  void end_stretch(bool at_end);
  void add_logits(Index first, Index seam, bool follows_cut, std::span<const float> logits);
  void make_certain(Index row, Index symbol);
  /// Makes the held logits end at this frame, by truncating them or by adding blank frames.
  void end_logits_at(Index frame);

  const Model& model_;
  const SearchPlan& plan_;
  LogitSink sink_;
  Index classes_;
  Index frame_samples_;
  Transcript transcript_;
  Path path_;
  std::map<std::string, Index> labels_by_language_;
  Index chunks_ = 0;
  std::vector<ScoredPath> stretch_;  // the current run of overlapping chunks, timed in the recording's frames
  Index last_first_frame_ = 0;       // where the last chunk starts
  Index end_ = 0;                    // where the last chunk ends, in samples
  std::vector<float> held_logits_;   // the last chunk's logits, whose tail the next chunk may replace
  Index held_from_ = 0;              // the frame at which held_logits_ start
};

}  // namespace asr

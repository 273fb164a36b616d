#pragma once

#include <map>

#include "pipeline/chunk_merger.h"

namespace asr {

struct DecodedRecording {
  Transcript transcript;
  Path path;  ///< The best hypothesis's labels, timed in the recording's frames. Empty for split channels.
  Index samples = 0;
  std::exception_ptr error;  ///< If it is set, the other fields are meaningless.
};

struct ResultSinks {
  /// Called once for each recording, in order.
  std::function<void(std::size_t recording, DecodedRecording result)> result;
  /// Optional. Receives each recording's CTC logits in order, some rows at a time, before its result.
  std::function<void(std::size_t recording, std::span<const float> rows)> logits;
  std::function<void(double seconds)>
      progress;  ///< Takes the seconds of audio decoded so far. It may be empty.
  /// Optional. Receives a recording's next words, as soon as they are final.
  std::function<void(std::size_t recording, std::span<const Word> words)> words;
};

/// Collects the chunks of each recording across windows, and delivers finished recordings in their original
/// order. Its arguments must outlive it.
class ResultMerger {
 public:
  ResultMerger(const Model& model, const SearchPlan& plan, std::span<const AudioInput> recordings,
               const ResultSinks& sinks)
      : model_(model), plan_(plan), recordings_(recordings), sinks_(sinks) {}

  /// `results` has one entry for each of the window's chunks.
  void add(const AudioWindow& window, std::vector<ChunkResult> results);

 private:
  struct Pending {
    std::map<int, ChunkMerger> channels;  // by `AudioWindow::Chunk::channel`
    std::exception_ptr error;
    std::optional<Index> samples;  // known once the recording has been read to its end
    std::size_t reported_words = 0;
  };

  ChunkMerger& merger_for(const AudioWindow::Chunk& chunk);
  void report_words(std::size_t index, std::span<const Word> so_far);
  static DecodedRecording finish(Pending& recording, Index samples);

  const Model& model_;
  const SearchPlan& plan_;
  std::span<const AudioInput> recordings_;
  const ResultSinks& sinks_;
  std::map<std::size_t, Pending> pending_;
  std::size_t delivered_ = 0;
};

}  // namespace asr

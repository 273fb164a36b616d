#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "pipeline/chunk_merger.h"

namespace asr {

/// Dynamic batching: one thread decodes the audio that any number of calls hand in, in shared batches.
///
/// A call hands in one window at a time, and shorter windows go first. So a long recording delays a short one
/// by about one batch, and is itself overtaken by only a bounded amount of audio.
class BatchQueue {
 public:
  using Decoder = std::function<std::vector<ChunkResult>(const SearchPlan& plan, AudioWindow& window,
                                                         const std::stop_token& stop)>;

  /// `decode` is given up to `round_samples` at a time, unless one window has more.
  BatchQueue(Decoder decode, Index round_samples);

  /// Waits until the window has been decoded, together with any others that wait with the same plan. Returns
  /// a result for each of its chunks.
  std::vector<ChunkResult> decode(const SearchPlan& plan, AudioWindow& window, const std::stop_token& stop);

  std::size_t waiting_windows() {
    const std::scoped_lock lock(mutex_);
    return waiting_.size();
  }

 private:
  struct Request;

  void work(const std::stop_token& shutdown);
  std::vector<Request*> take_round();
  void decode_round(std::span<Request* const> round);

  Decoder decode_;
  Index round_samples_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::multimap<Index, Request*> waiting_;  // by deadline, on the clock of `decoded_samples_`
  Index decoded_samples_ = 0;
  std::jthread worker_;
};

}  // namespace asr

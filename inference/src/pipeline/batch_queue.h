#pragma once

#include <condition_variable>
#include <list>
#include <mutex>
#include <thread>

#include "pipeline/chunk_merger.h"

namespace asr {

/// Dynamic batching: one thread decodes the audio that any number of calls hand in, in shared batches.
///
/// A call hands in one window at a time, and a round is the windows that are decoded together. Rounds of
/// short windows alternate with rounds of long ones, each kind first come, first served. So long recordings
/// delay a short one by about one batch, however many there are, and are never starved themselves.
class BatchQueue {
 public:
  using Decoder = std::function<std::vector<ChunkResult>(const SearchPlan& plan, AudioWindow& window,
                                                         const std::stop_token& stop)>;

  /// `batch_samples` is the most audio in a batch. A window of up to a quarter of that is short.
  BatchQueue(Decoder decode, Index batch_samples);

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
  Index batch_samples_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::list<Request*> waiting_;
  bool was_short_round_ = false;
  std::jthread worker_;
};

}  // namespace asr

#pragma once

// Lets data loader threads pad a batch's features and prepare their upload, so that the thread which launches
// GPU kernels does not have to.

#include <memory>
#include <mutex>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/core/memory.h"
#include "asr/core/sequence.h"

namespace asr {

/// A pool of equal-sized buffers of pinned host memory. Pinning is slow and may wait for the GPU, so it is
/// done once, on the context's thread. Any thread may then take a buffer.
class PinnedBuffers : public std::enable_shared_from_this<PinnedBuffers> {
 public:
  /// Returns the context's buffers, grown to hold `batches` batches of shape `largest`, up to 1 GiB in all.
  /// Returns null for a CPU context.
  static std::shared_ptr<PinnedBuffers> reserve(Context& ctx, Index batches, const Shape& largest);

  /// Takes a free buffer. Returns null if none is free, or if the buffers are smaller than `elements`.
  std::shared_ptr<float> take(Index elements);

 private:
  std::shared_ptr<void> memory_;
  Index count_ = 0;
  Index elements_ = 0;
  std::mutex mutex_;
  std::vector<float*> free_;
};

/// The features of a batch on the host, as one [frames, width] array for each utterance. On a GPU, the padded
/// time axis is rounded up by `coarse_length`.
class PaddedBatch {
 public:
  /// Calls `body(i)` for each i below `count`, possibly in parallel.
  using Loop = FunctionRef<void(Index count, FunctionRef<void(Index)> body)>;

  /// May run on any thread. If a pinned buffer is available, the utterances are padded into it at once.
  /// Otherwise they are padded when they are uploaded.
  PaddedBatch(std::vector<std::vector<float>> utterances, Index width, PinnedBuffers* pinned = nullptr);
  /// The same, but `loop` runs the padding.
  PaddedBatch(std::vector<std::vector<float>> utterances, Index width, PinnedBuffers* pinned, Loop loop);

  const std::vector<std::vector<float>>& utterances() const { return utterances_; }

  /// Starts the copy to the GPU early, so that it overlaps the kernels that are queued after this call. Does
  /// nothing if the batch is not in pinned memory, or if the GPU is out of memory.
  void start_upload(Context& ctx);
  /// Returns utterances [begin, end) as a padded batch on the context's device.
  Sequence upload(Context& ctx, Index begin, Index end);
  Sequence upload(Context& ctx) { return upload(ctx, 0, std::ssize(utterances_)); }

 private:
  std::vector<std::vector<float>> utterances_;
  Index width_;
  std::shared_ptr<float> pinned_;
  Tensor device_;
  // Declared last, so that the copy ends before its source and destination are freed.
  std::unique_ptr<Memory::Transfer> transfer_;
};

}  // namespace asr

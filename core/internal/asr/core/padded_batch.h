#pragma once

// Takes the padding and copying of a batch's features off the thread that drives a GPU.

#include <memory>
#include <mutex>
#include <vector>

#include "asr/core/memory.h"
#include "asr/core/sequence.h"

namespace asr {

/// Equal buffers of pinned host memory. Pinning is slow and may wait for the GPU, so it is done once, on the
/// context's thread; any thread may then take a buffer.
class PinnedBuffers : public std::enable_shared_from_this<PinnedBuffers> {
 public:
  /// The context's, with room for so many batches, up to 1 GiB in all. Null on the CPU.
  static std::shared_ptr<PinnedBuffers> reserve(Context& ctx, Index batches, const Shape& largest);

  /// Null if none is free, or if they are too small.
  std::shared_ptr<float> take(Index elements);

 private:
  std::shared_ptr<void> memory_;
  Index count_ = 0;
  Index elements_ = 0;
  std::mutex mutex_;
  std::vector<float*> free_;
};

/// A batch's utterances, each [frames, width]. On a GPU its time is rounded by `coarse_length`.
class PaddedBatch {
 public:
  /// On any thread. With a pinned buffer, it pads them there at once; without, when they are uploaded.
  PaddedBatch(std::vector<std::vector<float>> utterances, Index width, PinnedBuffers* pinned = nullptr);

  const std::vector<std::vector<float>>& utterances() const { return utterances_; }

  /// Lets the copy run beside the work that is queued after this call. It may do nothing.
  void start_upload(Context& ctx);
  /// Utterances [begin, end).
  Sequence upload(Context& ctx, Index begin, Index end);
  Sequence upload(Context& ctx) { return upload(ctx, 0, std::ssize(utterances_)); }

 private:
  std::vector<std::vector<float>> utterances_;
  Index width_;
  std::shared_ptr<float> pinned_;
  Tensor device_;
  std::unique_ptr<Memory::Transfer> transfer_;  // last, so that it ends before its two sides are freed
};

}  // namespace asr

#pragma once

#include <functional>
#include <string>

#include "asr/data/batch_plan.h"

namespace asr {

/// Splits a batch into as few micro-batches as its limits allow, and proposes a lower limit if memory runs
/// out.
class BatchSplitter {
 public:
  /// Processes the micro-batch that consists of rows [begin, end) of the batch.
  using Part = FunctionRef<void(Index begin, Index end)>;

  /// `describe` names an utterance in error messages. A micro-batch has at most 1 / `parts` of a batch's
  /// rows, rounded up.
  BatchSplitter(std::function<std::string(const Example&)> describe, Index parts)
      : describe_(std::move(describe)), parts_(parts) {}

  /// Calls `part` for each micro-batch of `batch`, which must be sorted by length, and returns 0. If a call
  /// runs out of memory, it stops and returns the limit to try next. If a single utterance does not fit, it
  /// throws an OutOfMemory that names the utterance.
  Index attempt(std::span<const Example> batch, Part part) const;
  /// Sets the largest number of audio samples in a micro-batch, padding included.
  void limit(Index samples) { max_samples_ = samples; }

 private:
  Index end_of_part(std::span<const Example> batch, Index begin) const;

  std::function<std::string(const Example&)> describe_;
  Index parts_;
  Index max_samples_ = 0;  // 0 means no limit.
};

}  // namespace asr

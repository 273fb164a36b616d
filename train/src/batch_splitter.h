#pragma once

#include <functional>
#include <string>

#include "asr/data/batch_plan.h"

namespace asr {

/// Runs batches in as few parts as it is allowed to, and proposes smaller ones when memory runs out.
class BatchSplitter {
 public:
  /// Rows [begin, end) of the batch.
  using Part = FunctionRef<void(Index begin, Index end)>;

  /// `describe` names an utterance. A part has at most 1 / `parts` of a batch's rows, rounded up.
  BatchSplitter(std::function<std::string(const Example&)> describe, Index parts)
      : describe_(std::move(describe)), parts_(parts) {}

  /// The batch is sorted by length. Returns 0; or, at once when a part runs out of memory, the limit to try
  /// next. Throws OutOfMemory, naming the utterance, if one alone does not fit.
  Index attempt(std::span<const Example> batch, Part part) const;
  /// Samples in a part, with its padding.
  void limit(Index samples) { most_samples_ = samples; }

 private:
  Index end_of_part(std::span<const Example> batch, Index begin) const;

  std::function<std::string(const Example&)> describe_;
  Index parts_;
  Index most_samples_ = 0;  // 0 for no limit
};

}  // namespace asr

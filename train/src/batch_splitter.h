#pragma once

#include <functional>
#include <string>

#include "asr/data/batch_plan.h"

namespace asr {

/// Runs batches whole while they fit the memory, and otherwise in parts. It remembers the size that failed.
class BatchSplitter {
 public:
  /// Rows [begin, end) of the batch.
  using Part = FunctionRef<void(Index begin, Index end)>;

  /// `describe` names an utterance; `note` is told of each new limit.
  BatchSplitter(std::function<std::string(const Example&)> describe, std::function<void(Index samples)> note)
      : describe_(std::move(describe)), note_(std::move(note)) {}

  /// The batch is sorted by length. When a part runs out of memory, `undo` is called and all the parts are
  /// run again, smaller. Throws OutOfMemory, naming the utterance, if one alone does not fit.
  void run(std::span<const Example> batch, Part part, FunctionRef<void()> undo);

 private:
  Index end_of_part(std::span<const Example> batch, Index begin) const;

  std::function<std::string(const Example&)> describe_;
  std::function<void(Index)> note_;
  Index most_samples_ = 0;  // in a part, with its padding; 0 for no limit
};

}  // namespace asr

#include "batch_splitter.h"

#include "asr/core/check.h"

namespace asr {

Index BatchSplitter::end_of_part(std::span<const Example> batch, Index begin) const {
  Index end = begin + 1;
  while (end < std::ssize(batch) &&
         (most_samples_ == 0 || (end + 1 - begin) * batch[end].samples <= most_samples_))
    ++end;
  return end;
}

void BatchSplitter::run(std::span<const Example> batch, Part part, FunctionRef<void()> undo) {
  for (Index begin = 0; begin < std::ssize(batch);) {
    const Index end = end_of_part(batch, begin);
    try {
      part(begin, end);
      begin = end;
    } catch (const OutOfMemory& error) {
      if (end - begin == 1) {
        throw OutOfMemory(fmt::format(
            "{} does not fit even alone: {}. Split it, lower max_seconds to skip it, or allow more memory",
            describe_(batch[begin]), error.what()));
      }
      most_samples_ = (end - begin + 1) / 2 * batch[end - 1].samples;
      note_(most_samples_);
      undo();
      begin = 0;
    }
  }
}

}  // namespace asr

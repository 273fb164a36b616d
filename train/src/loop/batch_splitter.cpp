#include "loop/batch_splitter.h"

#include "asr/core/check.h"
#include "asr/core/units.h"

namespace asr {

Index BatchSplitter::end_of_part(std::span<const Example> batch, Index begin) const {
  const Index last = std::min(std::ssize(batch), begin + divide_up(std::ssize(batch), parts_));
  Index end = begin + 1;
  while (end < last && (max_samples_ == 0 || (end + 1 - begin) * batch[end].samples <= max_samples_)) ++end;
  return end;
}

Index BatchSplitter::attempt(std::span<const Example> batch, Part part) const {
  for (Index begin = 0, end = 0; begin < std::ssize(batch); begin = end) {
    end = end_of_part(batch, begin);
    try {
      part(begin, end);
    } catch (const OutOfMemory& error) {
      if (end - begin > 1) return (end - begin + 1) / 2 * batch[end - 1].samples;
      throw OutOfMemory(fmt::format("{} does not fit even alone: {}", describe_(batch[begin]), error.what()),
                        "split the clip, allow more memory, or skip it with a lower length limit",
                        "max_seconds");
    }
  }
  return 0;
}

}  // namespace asr

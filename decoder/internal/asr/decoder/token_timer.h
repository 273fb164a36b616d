#pragma once

#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Finds when an attention decoder's tokens were spoken, by dynamic time warping (DTW) over its
/// cross-attention, as Whisper does. A row is one step of the decoder.
class TokenTimer {
 public:
  /// `frames` must be above 0.
  TokenTimer(Index rows, Index frames) : rows_(rows), frames_(frames), evidence_(rows * frames) {}

  /// Takes one head's scores before the softmax, with `stride` values from row to row.
  void add_head(const float* scores, Index stride);
  /// The frame at which each row starts, from `first_row` on. The rows before it are a prompt.
  std::vector<Index> starts(Index first_row) const;

 private:
  Index rows_;
  Index frames_;
  std::vector<float> evidence_;  // [rows, frames], summed over the heads
};

}  // namespace asr

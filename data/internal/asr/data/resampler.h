#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "asr/core/shape.h"

struct soxr;

namespace asr {

/// For a rate that a caller states.
void require_sample_rate(int rate);

/// Gives, a block at a time, what `resample` would for the whole.
class Resampler {
 public:
  Resampler(int from_rate, int to_rate);

  int from_rate() const { return from_rate_; }
  /// Valid until the next call. The block must not be empty.
  std::span<const float> convert(std::span<const float> block);
  /// What the filter still holds.
  std::vector<float> finish();

 private:
  /// Fills `samples_` with as many as are due, and returns how many of them are made.
  std::size_t process(std::span<const float> block);

  int from_rate_;
  int to_rate_;
  std::unique_ptr<soxr, void (*)(soxr*)> state_;
  std::optional<float> constant_;  // while every sample has been this
  Index taken_ = 0;
  Index given_ = 0;
  std::vector<float> samples_;
};

}  // namespace asr

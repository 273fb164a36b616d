#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "asr/core/shape.h"

struct soxr;

namespace asr {

/// Throws unless a caller's sample rate is within the supported range.
void require_sample_rate(int rate);

/// A streaming resampler: it takes audio in blocks, and gives the same samples as `resample` gives for the
/// whole.
class Resampler {
 public:
  Resampler(int from_rate, int to_rate);

  int from_rate() const { return from_rate_; }
  /// Resamples the next block, which must not be empty. The result is valid until the next call.
  std::span<const float> convert(std::span<const float> block);
  /// Flushes the filter, and returns the remaining samples.
  std::vector<float> finish();

 private:
  /// Resizes `samples_` to the number of output samples owed so far, and returns how many the filter
  /// produced.
  std::size_t process(std::span<const float> block);

  int from_rate_;
  int to_rate_;
  std::unique_ptr<soxr, void (*)(soxr*)> state_;
  std::optional<float> constant_;  // The input's value, for as long as all input samples have been equal.
  Index taken_ = 0;
  Index given_ = 0;
  std::vector<float> samples_;
};

}  // namespace asr

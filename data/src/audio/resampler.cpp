#include "asr/data/resampler.h"

#include <soxr.h>

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/core/limits.h"
#include "asr/data/audio.h"

namespace asr {
namespace {

struct Settings {
  soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
};

void check(soxr_error_t error, double from_rate, double to_rate) {
  if (error != nullptr) fail("cannot resample from {} Hz to {} Hz: {}", from_rate, to_rate, error);
}

}  // namespace

void require_sample_rate(int rate) {
  require(rate >= limits::lowest_sample_rate && rate <= limits::highest_sample_rate,
          "a sample rate must be from {} to {} Hz, not {}", limits::lowest_sample_rate,
          limits::highest_sample_rate, rate);
}

std::vector<float> resample(std::span<const float> samples, double from_rate, double to_rate) {
  require(from_rate > 0 && to_rate > 0, "cannot resample from {} Hz to {} Hz", from_rate, to_rate);
  std::vector<float> result(std::llround(static_cast<double>(samples.size()) * to_rate / from_rate));
  if (result.empty()) return result;
  const Settings settings;
  check(soxr_oneshot(from_rate, to_rate, 1, samples.data(), samples.size(), nullptr, result.data(),
                     result.size(), nullptr, nullptr, &settings.quality, &settings.one_thread),
        from_rate, to_rate);
  return result;
}

Resampler::Resampler(int from_rate, int to_rate)
    : from_rate_(from_rate), to_rate_(to_rate), state_(nullptr, soxr_delete) {
  const Settings settings;
  soxr_error_t error = nullptr;
  state_.reset(soxr_create(from_rate, to_rate, 1, &error, nullptr, &settings.quality, &settings.one_thread));
  check(error, from_rate, to_rate);
}

std::size_t Resampler::process(std::span<const float> block) {
  taken_ += std::ssize(block);
  samples_.assign(std::llround(static_cast<double>(taken_) * to_rate_ / from_rate_) - given_, 0.0F);
  // The buffer must not be null, because soxr gives a null output pointer a special meaning.
  samples_.reserve(1);
  std::size_t made = 0;
  check(soxr_process(state_.get(), block.data(), block.size(), nullptr, samples_.data(), samples_.size(),
                     &made),
        from_rate_, to_rate_);
  given_ += static_cast<Index>(made);
  // Constant input gives constant output; otherwise the filter would ring at the ends of a silent recording.
  if (constant_) std::ranges::fill(samples_, *constant_);
  return made;
}

std::span<const float> Resampler::convert(std::span<const float> block) {
  if (taken_ == 0) constant_ = block[0];
  if (!std::ranges::all_of(block, [&](float sample) { return sample == constant_; })) constant_.reset();
  const std::size_t made = process(block);
  return {samples_.data(), made};
}

std::vector<float> Resampler::finish() {
  process({});
  return std::move(samples_);
}

}  // namespace asr

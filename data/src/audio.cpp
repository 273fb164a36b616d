#include "asr/data/audio.h"

#include <soxr.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "asr/core/check.h"
#include "asr/data/audio_stream.h"

namespace asr {

std::vector<float> read_audio(const std::filesystem::path& path, int sample_rate, double max_seconds) {
  AudioStream stream(path, sample_rate, max_seconds);
  std::vector<float> samples;
  for (std::span<const float> block = stream.next(); !block.empty(); block = stream.next())
    samples.insert(samples.end(), block.begin(), block.end());
  return samples;
}

bool is_silent(std::span<const float> samples) {
  return std::ranges::adjacent_find(samples, std::not_equal_to()) == samples.end();
}

std::vector<float> resample(std::span<const float> samples, double from_rate, double to_rate) {
  require(from_rate > 0 && to_rate > 0, "cannot resample from {} Hz to {} Hz", from_rate, to_rate);
  std::vector<float> result(std::llround(static_cast<double>(samples.size()) * to_rate / from_rate));
  if (result.empty()) return result;
  const soxr_quality_spec_t quality = soxr_quality_spec(SOXR_HQ, 0);
  const soxr_runtime_spec_t one_thread = soxr_runtime_spec(1);
  const soxr_error_t error =
      soxr_oneshot(from_rate, to_rate, 1, samples.data(), samples.size(), nullptr, result.data(),
                   result.size(), nullptr, nullptr, &quality, &one_thread);
  if (error != nullptr) fail("cannot resample from {} Hz to {} Hz: {}", from_rate, to_rate, error);
  return result;
}

}  // namespace asr

#include "asr/data/audio.h"

#include <algorithm>
#include <functional>

#include "asr/data/audio_stream.h"

namespace asr {

std::vector<float> read_audio(const std::filesystem::path& path, int sample_rate, double max_seconds) {
  return AudioStream(path, sample_rate, {}, max_seconds).read_rest();
}

bool is_silent(std::span<const float> samples) {
  return std::ranges::adjacent_find(samples, std::not_equal_to()) == samples.end();
}

}  // namespace asr

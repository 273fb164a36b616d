#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace asr {

/// Returns the bytes of a mono WAV file that holds these samples as 16-bit PCM.
std::string encode_wav(std::span<const std::int16_t> samples, int sample_rate);

}  // namespace asr

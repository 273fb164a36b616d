#pragma once

#include <span>
#include <string>

namespace asr::app {

constexpr int spectrogram_rate = 16000;

/// Returns a PNG image of the log-mel spectrogram, with one column per 10 ms and the lowest band at the
/// bottom.
std::string spectrogram_png(std::span<const float> samples);

}  // namespace asr::app

#pragma once

#include <span>
#include <string>
#include <vector>

namespace asr::test {

/// A mono file as libsndfile writes it; `format` is made of its SF_FORMAT_ values.
std::string encode_sound(std::span<const float> samples, int format, int sample_rate = 16000);

/// The correlation of `reference` with the stretch of `samples` that matches it best, within `reach` samples
/// of `start`. Both first lose what is above about 3 kHz and below 100 Hz, and level does not count.
double best_correlation(std::span<const float> samples, std::span<const float> reference, long start = 0,
                        long reach = 0);

}  // namespace asr::test

#pragma once

#include <span>
#include <string>
#include <vector>

namespace asr::test {

/// Encodes mono audio with libsndfile, and returns the file's bytes. `format` combines SF_FORMAT_ values.
std::string encode_sound(std::span<const float> samples, int format, int sample_rate = 16000);

/// Returns the normalised correlation of `reference` with the best-matching part of `samples` that starts
/// within `reach` samples of `start`. Both signals are first band-passed to about 100 Hz to 3 kHz.
double best_correlation(std::span<const float> samples, std::span<const float> reference, long start = 0,
                        long reach = 0);

}  // namespace asr::test

#pragma once

#include <filesystem>
#include <limits>
#include <span>
#include <vector>

namespace asr {

/// Whatever libsndfile reads, from a file or a pipe, as mono samples at `sample_rate` with full scale at 1.
/// Throws, naming the file, if it is unreadable, empty, cut short, not finite or longer than `max_seconds`.
std::vector<float> read_audio(const std::filesystem::path& path, int sample_rate,
                              double max_seconds = std::numeric_limits<double>::infinity());

/// Digital silence: no two samples differ.
bool is_silent(std::span<const float> samples);

/// Band-limited; gives round(size * to_rate / from_rate) samples.
std::vector<float> resample(std::span<const float> samples, double from_rate, double to_rate);

}  // namespace asr

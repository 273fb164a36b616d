#pragma once

#include <filesystem>
#include <limits>
#include <span>
#include <vector>

namespace asr {

/// Reads an audio file or pipe, in any format that libsndfile or FFmpeg supports, as mono samples at
/// `sample_rate` with full scale at 1. Throws an error that names the file if the audio is unreadable, empty,
/// truncated, not finite or longer than `max_seconds`.
std::vector<float> read_audio(const std::filesystem::path& path, int sample_rate,
                              double max_seconds = std::numeric_limits<double>::infinity());

/// True if the samples are digital silence, meaning that all of them are equal.
bool is_silent(std::span<const float> samples);

/// Resamples with a band-limited filter, and returns round(size * to_rate / from_rate) samples.
std::vector<float> resample(std::span<const float> samples, double from_rate, double to_rate);

}  // namespace asr

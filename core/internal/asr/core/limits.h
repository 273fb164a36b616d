#pragma once

// What no sound input comes near. Past these, a file is refused at once, before it fills the memory.
// docs/data.md lists them.

#include <cstddef>

namespace asr::limits {

constexpr std::size_t mib = 1U << 20U;

constexpr std::size_t line_bytes = 256 * mib;  ///< Some text corpora, and some JSON arrays, are one line.
constexpr std::size_t row_bytes = 16 * mib;    ///< Of a manifest.
constexpr std::size_t small_file_bytes = 64 * mib;  ///< Settings, alphabets, word pieces and transcripts.
constexpr std::size_t header_bytes = 64 * mib;      ///< Of a model or a checkpoint.

constexpr std::size_t pipe_bytes = 16384 * mib;  ///< Of a recording, which is copied to a temporary file.

constexpr std::size_t aligned_words = 1'500'000;  ///< More than the longest recording holds.
constexpr int recording_hours = 100;
constexpr int lowest_sample_rate = 1000;
constexpr int highest_sample_rate = 768'000;

constexpr std::size_t layers = 1024;
constexpr double parameters = 1e10;

}  // namespace asr::limits

#pragma once

// Size limits that no valid input comes near. A file that exceeds one is rejected at once, before it can fill
// the memory. docs/data.md lists the limits.

#include <cstddef>

namespace asr::limits {

constexpr std::size_t mib = 1U << 20U;

/// The longest line of text. Some text corpora and JSON arrays are a single line.
constexpr std::size_t line_bytes = 256 * mib;
constexpr std::size_t row_bytes = 16 * mib;  ///< The largest row of a manifest.
/// The largest settings file, alphabet, SentencePiece model or transcript.
constexpr std::size_t small_file_bytes = 64 * mib;
constexpr std::size_t header_bytes = 64 * mib;  ///< The largest header of a model file or a checkpoint.

/// The largest recording that may come through a pipe. It is copied to a temporary file.
constexpr std::size_t pipe_bytes = 16384 * mib;

/// The most words in a forced alignment, which is more than the longest recording holds.
constexpr std::size_t aligned_words = 1'500'000;
constexpr int recording_hours = 100;
constexpr int lowest_sample_rate = 1000;
constexpr int highest_sample_rate = 768'000;

constexpr std::size_t layers = 1024;
constexpr double parameters = 1e10;

}  // namespace asr::limits

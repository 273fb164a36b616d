#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "asr/core/shape.h"
#include "asr/decoder/transcript.h"

namespace asr {

/// An output symbol, and the frames [first, end) during which it was emitted. For a TDT they are the token's
/// duration, which may be 0.
struct Emission {
  std::int32_t symbol;
  Index first;
  Index end;
  double log_probability;  ///< The symbol's highest log-probability over those frames.
};

/// A decoding result for one utterance: its symbols with their frame times.
using Path = std::vector<Emission>;

struct ScoredPath {
  Path path;
  double score = 0;      ///< The path's natural log-probability, plus the language model and hot word scores.
  std::string language;  ///< The code of the language that was spoken, if the model tells.
  bool is_truncated = false;  ///< True if the model ran out of room for labels before the audio ended.
};

/// Cuts short a last symbol whose duration runs past the utterance's `frames`.
Path ending_by(Path path, Index frames);

/// Throws if a score is NaN or infinite.
void require_number(double score);

/// Converts a path to words with timestamps. A word ends at each space in the symbols' spellings, and
/// wherever no symbol is emitted for more than `longest_gap` seconds. A word lasts at least one frame.
/// Punctuation before or after a word counts towards neither its times nor its confidence.
Transcript spell(const Path& path, std::span<const std::string> spellings, double frame_seconds,
                 double longest_gap = std::numeric_limits<double>::infinity());

}  // namespace asr

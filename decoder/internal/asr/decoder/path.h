#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "asr/core/shape.h"
#include "asr/decoder/transcript.h"

namespace asr {

/// A symbol written during frames [first, end).
struct Emission {
  std::int32_t symbol;
  Index first;
  Index end;
  double log_probability;  ///< At its peak.
};

/// What a search finds for one utterance.
using Path = std::vector<Emission>;

struct ScoredPath {
  Path path;
  double score = 0;  ///< Its natural log-probability, plus what its words add.
};

/// Throws if a score is NaN or infinite.
void require_number(double score);

/// Words end at each space in the symbols' spellings, and where no symbol is written for `longest_gap`
/// seconds.
Transcript spell(const Path& path, std::span<const std::string> spellings, double frame_seconds,
                 double longest_gap = std::numeric_limits<double>::infinity());

}  // namespace asr

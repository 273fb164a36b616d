#pragma once

// Levenshtein distance between long sequences. The time is proportional to length * distance / 64.

#include <cstdint>
#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// A sequence of symbols, which are small non-negative integers.
using SymbolSpan = std::span<const std::int32_t>;

Index edit_distance(SymbolSpan reference, SymbolSpan hypothesis);

/// A cell of the edit distance table.
struct Waypoint {
  Index row;     ///< The number of reference symbols consumed.
  Index column;  ///< The number of hypothesis symbols consumed.
  Index edits;   ///< The edit distance between those prefixes of the reference and the hypothesis.
};

/// Which shortest path to return when there are several. All of them lie between the leftmost and the
/// rightmost.
enum class Tie : std::uint8_t { leftmost, rightmost };

/// Returns waypoints on one shortest path through the edit distance table, from corner to corner and at most
/// 64 rows apart. Their rows depend only on the reference's length.
std::vector<Waypoint> shortest_edit_path(SymbolSpan reference, SymbolSpan hypothesis, Tie tie);

}  // namespace asr

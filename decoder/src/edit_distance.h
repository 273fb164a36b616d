#pragma once

// Levenshtein distance between long sequences. The time grows with the length times the distance, over 64.

#include <cstdint>
#include <span>
#include <vector>

#include "asr/core/shape.h"

namespace asr {

/// Small numbers from 0.
using SymbolSpan = std::span<const std::int32_t>;

Index edit_distance(SymbolSpan reference, SymbolSpan hypothesis);

/// A cell of the edit distance table.
struct Waypoint {
  Index row;     ///< Symbols of the reference before it.
  Index column;  ///< Symbols of the hypothesis before it.
  Index edits;   ///< Between those two prefixes.
};

/// Every shortest path through the table lies between the leftmost and the rightmost one.
enum class Tie : std::uint8_t { leftmost, rightmost };

/// Cells of one shortest path, from corner to corner and at most 64 rows apart. The rows depend only on the
/// reference's length.
std::vector<Waypoint> shortest_edit_path(SymbolSpan reference, SymbolSpan hypothesis, Tie tie);

}  // namespace asr

// Edit distance by Myers's bit-parallel algorithm, restricted to Ukkonen's band of diagonals. Hirschberg's
// divide-and-conquer recovers the path.

#include "alignment/edit_distance.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace asr {
namespace {

constexpr Index word_bits = 64;

// The range of diagonals (column minus row) that a path with at most `edits` edits can reach.
struct Band {
  Band(Index rows, Index columns, Index edits) {
    const Index spare = (edits - std::abs(columns - rows)) / 2;
    low = std::min<Index>(columns - rows, 0) - spare;
    high = std::max<Index>(columns - rows, 0) + spare;
  }

  Index low;
  Index high;
};

class EditTable {
 public:
  EditTable(SymbolSpan reference, SymbolSpan hypothesis) : reference_(reference), hypothesis_(hypothesis) {
    std::int32_t highest = 0;
    for (const SymbolSpan symbols : {reference, hypothesis})
      highest = symbols.empty() ? highest : std::max(highest, std::ranges::max(symbols));
    matches_.resize(highest + 1);
  }

  Index distance() {
    const Index rows = std::ssize(reference_);
    const Index columns = std::ssize(hypothesis_);
    for (Index allowed = std::abs(columns - rows) + word_bits;;) {
      const Index found = last_row(reference_, hypothesis_, {rows, columns, allowed}).back();
      if (found <= allowed) return found;
      allowed = std::min(found, 2 * allowed);
    }
  }

  // Appends the waypoints of a shortest path that lie strictly between `from` and `to`.
  // NOLINTNEXTLINE(misc-no-recursion): each call halves the rows
  void add_between(Waypoint from, Waypoint to, Tie tie, std::vector<Waypoint>& path) {
    if (to.row - from.row <= word_bits) return;
    const Index row = std::midpoint(from.row, to.row);
    const Index columns = to.column - from.column;
    const Index edits = to.edits - from.edits;
    const Band band(to.row - from.row, columns, edits);
    const auto reversed = [](SymbolSpan symbols) { return std::vector(symbols.rbegin(), symbols.rend()); };
    const SymbolSpan hypothesis = hypothesis_.subspan(from.column, columns);
    const std::vector<Index> before =
        last_row(reference_.subspan(from.row, row - from.row), hypothesis, band);
    const std::vector<Index> after =
        last_row(reversed(reference_.subspan(row, to.row - row)), reversed(hypothesis), band);
    Index column = tie == Tie::leftmost ? 0 : columns;
    while (before[column] + after[columns - column] != edits) column += tie == Tie::leftmost ? 1 : -1;

    const Waypoint middle{row, from.column + column, from.edits + before[column]};
    add_between(from, middle, tie, path);
    path.push_back(middle);
    add_between(middle, to, tie, path);
  }

 private:
  // Returns the edit distance from `rows` to each prefix of `columns`. Each is an upper bound, and is exact
  // if a shortest path stays in the band.
  std::vector<Index> last_row(SymbolSpan rows, SymbolSpan columns, const Band& band) {
    // The difference in distance between each cell of the current row and the next cell.
    std::vector<std::int8_t> slopes(columns.size(), 1);
    Index first = 0;
    Index first_distance = 0;
    for (Index row = 0; row < std::ssize(rows); row += word_bits) {
      const SymbolSpan block = rows.subspan(row, std::min(word_bits, std::ssize(rows) - row));
      for (; first < std::min(row + band.low, std::ssize(columns)); ++first) first_distance += slopes[first];
      const Index count = std::min(row + word_bits + band.high, std::ssize(columns)) - first;
      advance(block, columns.subspan(first, count), slopes.data() + first);
      first_distance += std::ssize(block);
    }
    std::vector<Index> distances(columns.size() + 1, std::numeric_limits<Index>::max() / 2);
    distances[first] = first_distance;
    for (Index column = first; column < std::ssize(columns); ++column)
      distances[column + 1] = distances[column] + slopes[column];
    return distances;
  }

  // Advances `slopes` by a block of up to 64 rows. Each 64-bit value holds one bit per row, for one column.
  void advance(SymbolSpan block, SymbolSpan columns, std::int8_t* slopes) {
    for (std::size_t i = 0; i < block.size(); ++i) matches_[block[i]] |= std::uint64_t{1} << i;
    const std::size_t last = block.size() - 1;
    std::uint64_t rises_down = ~std::uint64_t{0};
    std::uint64_t falls_down = 0;
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::uint64_t rise_above = slopes[column] > 0 ? 1 : 0;
      const std::uint64_t fall_above = slopes[column] < 0 ? 1 : 0;
      const std::uint64_t free_down = matches_[columns[column]] | falls_down;
      const std::uint64_t match = matches_[columns[column]] | fall_above;
      const std::uint64_t free_across = (((match & rises_down) + rises_down) ^ rises_down) | match;
      std::uint64_t rises_across = falls_down | ~(free_across | rises_down);
      std::uint64_t falls_across = rises_down & free_across;
      slopes[column] =
          static_cast<std::int8_t>(((rises_across >> last) & 1U) - ((falls_across >> last) & 1U));
      rises_across = (rises_across << 1U) | rise_above;
      falls_across = (falls_across << 1U) | fall_above;
      rises_down = falls_across | ~(free_down | rises_across);
      falls_down = rises_across & free_down;
    }
    for (const std::int32_t symbol : block) matches_[symbol] = 0;
  }

  SymbolSpan reference_;
  SymbolSpan hypothesis_;
  // For each symbol, a bit mask of the rows of the current block that hold it.
  std::vector<std::uint64_t> matches_;
};

}  // namespace

Index edit_distance(SymbolSpan reference, SymbolSpan hypothesis) {
  return EditTable(reference, hypothesis).distance();
}

std::vector<Waypoint> shortest_edit_path(SymbolSpan reference, SymbolSpan hypothesis, Tie tie) {
  EditTable table(reference, hypothesis);
  const Waypoint end{std::ssize(reference), std::ssize(hypothesis), table.distance()};
  std::vector<Waypoint> path{{0, 0, 0}};
  table.add_between(path[0], end, tie, path);
  path.push_back(end);
  return path;
}

}  // namespace asr

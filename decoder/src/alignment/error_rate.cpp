#include "asr/decoder/error_rate.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "alignment/edit_distance.h"
#include "asr/core/words.h"

namespace asr {
namespace {

using Tokens = std::vector<std::string_view>;

// A reference and a hypothesis, with each distinct token replaced by an integer.
struct NumberedTokens {
  NumberedTokens(const Tokens& said, const Tokens& got) {
    std::unordered_map<std::string_view, std::int32_t> numbers;
    const auto number_of = [&](std::string_view token) {
      return numbers.try_emplace(token, static_cast<std::int32_t>(numbers.size())).first->second;
    };
    std::ranges::transform(said, std::back_inserter(reference), number_of);
    std::ranges::transform(got, std::back_inserter(hypothesis), number_of);
  }

  std::vector<std::int32_t> reference;
  std::vector<std::int32_t> hypothesis;
};

enum class Move : std::uint8_t { both, deletion, insertion };

// Computes the Levenshtein table of (edits, substitutions) row by row, but only between the leftmost and
// rightmost shortest paths. `record(row, column, move)` receives the best move into each such cell below the
// first row.
template <class Record>
Edits count_edits(const NumberedTokens& tokens, const Record& record) {
  using Cost = std::pair<Index, Index>;
  constexpr Cost outside{std::numeric_limits<Index>::max() / 2, 0};
  const auto& [reference, hypothesis] = tokens;
  const std::vector<Waypoint> left = shortest_edit_path(reference, hypothesis, Tie::leftmost);
  const std::vector<Waypoint> right = shortest_edit_path(reference, hypothesis, Tie::rightmost);
  std::vector<Cost> row(hypothesis.size() + 1, outside);
  for (Index j = 0; j <= right[1].column; ++j) row[j] = {j, 0};
  for (std::size_t part = 1; part < left.size(); ++part) {
    const Index first = left[part - 1].column;
    for (Index i = left[part - 1].row + 1; i <= left[part].row; ++i) {
      Cost diagonal = row[first];
      ++row[first].first;
      record(i, first, Move::deletion);
      for (Index j = first + 1; j <= right[part].column; ++j) {
        const Index differs = reference[i - 1] == hypothesis[j - 1] ? 0 : 1;
        const Cost both{diagonal.first + differs, diagonal.second + differs};
        const Cost deletion{row[j].first + 1, row[j].second};
        const Cost best = std::min({both, deletion, Cost{row[j - 1].first + 1, row[j - 1].second}});
        const Move gap = best == deletion ? Move::deletion : Move::insertion;
        record(i, j, best == both ? Move::both : gap);
        diagonal = std::exchange(row[j], best);
      }
    }
  }
  const auto [edits, substitutions] = row.back();
  // The difference in length equals deletions minus insertions.
  const Index surplus = std::ssize(reference) - std::ssize(hypothesis);
  const Index deletions = (edits - substitutions + surplus) / 2;
  return {std::ssize(reference), substitutions, deletions, deletions - surplus};
}

double share_of(Index errors, Index reference_length) {
  return static_cast<double>(errors) / static_cast<double>(std::max<Index>(reference_length, 1));
}

}  // namespace

double CharacterErrors::rate() const { return share_of(edits, reference_length); }

double Edits::rate() const { return share_of(total(), reference_length); }

Edits& Edits::operator+=(const Edits& other) {
  reference_length += other.reference_length;
  substitutions += other.substitutions;
  deletions += other.deletions;
  insertions += other.insertions;
  return *this;
}

Edits ErrorRates::add(std::string_view reference, std::string_view hypothesis) {
  const Edits own = count_edits({words_of(reference), words_of(hypothesis)}, [](Index, Index, Move) {});
  ++utterances;
  words += own;
  const NumberedTokens letters(characters_of(reference), characters_of(hypothesis));
  characters.reference_length += std::ssize(letters.reference);
  characters.edits += edit_distance(letters.reference, letters.hypothesis);
  return own;
}

std::vector<WordPair> paired_words(std::string_view reference, std::string_view hypothesis) {
  const Tokens said = words_of(reference);
  const Tokens got = words_of(hypothesis);
  std::vector<Move> moves;
  // The move into cell (row, column) is moves[row_offsets[row] + column].
  std::vector<Index> row_offsets(said.size() + 1);
  count_edits({said, got}, [&](Index row, Index column, Move move) {
    row_offsets[row] = std::ssize(moves) - column;
    moves.push_back(move);
  });
  std::vector<WordPair> pairs;
  for (Index i = std::ssize(said), j = std::ssize(got); i + j > 0;) {
    const Move move = i == 0 ? Move::insertion : moves[row_offsets[i] + j];
    pairs.emplace_back(move == Move::insertion ? "" : said[--i], move == Move::deletion ? "" : got[--j]);
  }
  std::ranges::reverse(pairs);
  return pairs;
}

std::vector<WordPair> word_errors(std::string_view reference, std::string_view hypothesis) {
  std::vector<WordPair> pairs = paired_words(reference, hypothesis);
  std::erase_if(pairs, [](const WordPair& pair) { return pair.first == pair.second; });
  return pairs;
}

}  // namespace asr

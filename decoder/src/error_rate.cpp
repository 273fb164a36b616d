#include "asr/decoder/error_rate.h"

#include <algorithm>

#include "asr/core/words.h"

namespace asr {
namespace {

using Tokens = std::vector<std::string_view>;

enum class Move : std::uint8_t { both, deletion, insertion };

// Levenshtein's table, a row at a time, of (edits, substitutions). `record` is given the move into each inner
// cell.
template <class Record>
Edits align(const Tokens& reference, const Tokens& hypothesis, const Record& record) {
  using Cost = std::pair<Index, Index>;
  std::vector<Cost> row(hypothesis.size() + 1);
  for (Index j = 0; j < std::ssize(row); ++j) row[j] = {j, 0};
  for (const std::string_view token : reference) {
    Cost diagonal = row[0];
    ++row[0].first;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const Index differs = token == hypothesis[j - 1] ? 0 : 1;
      const Cost both{diagonal.first + differs, diagonal.second + differs};
      const Cost deletion{row[j].first + 1, row[j].second};
      const Cost best = std::min({both, deletion, Cost{row[j - 1].first + 1, row[j - 1].second}});
      const Move gap = best == deletion ? Move::deletion : Move::insertion;
      record(best == both ? Move::both : gap);
      diagonal = std::exchange(row[j], best);
    }
  }
  const auto [edits, substitutions] = row.back();
  const Index surplus = std::ssize(reference) - std::ssize(hypothesis);  // deletions less insertions
  const Index deletions = (edits - substitutions + surplus) / 2;
  return {std::ssize(reference), substitutions, deletions, deletions - surplus};
}

}  // namespace

double Edits::rate() const {
  return static_cast<double>(total()) / static_cast<double>(std::max<Index>(reference_length, 1));
}

Edits& Edits::operator+=(const Edits& other) {
  reference_length += other.reference_length;
  substitutions += other.substitutions;
  deletions += other.deletions;
  insertions += other.insertions;
  return *this;
}

Edits ErrorRates::add(std::string_view reference, std::string_view hypothesis) {
  const auto ignore = [](Move) {};
  const Edits own = align(words_of(reference), words_of(hypothesis), ignore);
  ++utterances;
  words += own;
  characters += align(characters_of(reference), characters_of(hypothesis), ignore);
  return own;
}

std::vector<WordPair> paired_words(std::string_view reference, std::string_view hypothesis) {
  const Tokens said = words_of(reference);
  const Tokens got = words_of(hypothesis);
  std::vector<Move> moves;
  moves.reserve(said.size() * got.size());
  align(said, got, [&](Move move) { moves.push_back(move); });
  std::vector<WordPair> pairs;
  for (std::size_t i = said.size(), j = got.size(); i + j > 0;) {
    const Move at_edge = i == 0 ? Move::insertion : Move::deletion;
    const Move move = i == 0 || j == 0 ? at_edge : moves[((i - 1) * got.size()) + j - 1];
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

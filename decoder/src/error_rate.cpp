#include "asr/decoder/error_rate.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace asr {
namespace {

using Tokens = std::vector<std::string_view>;

Tokens words_of(std::string_view text) {
  Tokens words;
  while (!text.empty()) {
    const std::string_view word = text.substr(0, text.find(' '));
    if (!word.empty()) words.push_back(word);
    text.remove_prefix(std::min(text.size(), word.size() + 1));
  }
  return words;
}

Tokens characters_of(std::string_view text) {
  Tokens characters;
  while (!text.empty()) {
    std::size_t length = 1;
    while (length < text.size() && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) ++length;
    characters.push_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  return characters;
}

// Levenshtein's table, a row at a time, of (edits, substitutions).
Edits align(const Tokens& reference, const Tokens& hypothesis) {
  using Cost = std::pair<Index, Index>;
  std::vector<Cost> row(hypothesis.size() + 1);
  for (Index j = 0; j < std::ssize(row); ++j) row[j] = {j, 0};
  for (const std::string_view token : reference) {
    Cost diagonal = row[0];
    ++row[0].first;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const Index differs = token == hypothesis[j - 1] ? 0 : 1;
      const Cost best =
          std::min({Cost{diagonal.first + differs, diagonal.second + differs},
                    Cost{row[j].first + 1, row[j].second}, Cost{row[j - 1].first + 1, row[j - 1].second}});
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

void ErrorRates::add(std::string_view reference, std::string_view hypothesis) {
  ++utterances;
  words += align(words_of(reference), words_of(hypothesis));
  characters += align(characters_of(reference), characters_of(hypothesis));
}

}  // namespace asr

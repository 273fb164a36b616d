#include "streaming/word_join.h"

#include <algorithm>
#include <numeric>

#include "asr/data/text.h"

namespace asr {
namespace {

// How far a word's timestamps may move between two decodings.
constexpr double drift_seconds = 0.5;

std::u32string bare_letters(std::span<const Word> words) {
  std::u32string letters;
  for (const Word& word : words)
    letters += decode_utf8(TextRules().in_case(word.text, TextRules::Case::lower));
  std::erase_if(letters, [](char32_t letter) { return !is_alphanumeric(letter); });
  return letters;
}

double common_subsequence_length(const std::u32string& first, const std::u32string& second) {
  std::vector<int> row(second.size() + 1);
  for (const char32_t letter : first) {
    for (int diagonal = 0, i = 1; i < std::ssize(row); ++i) {
      const int longest = letter == second[i - 1] ? diagonal + 1 : std::max(row[i], row[i - 1]);
      diagonal = std::exchange(row[i], longest);
    }
  }
  return row.back();
}

// The words whose middles lie between two times.
std::span<const Word> words_between(std::span<const Word> words, double from, double to) {
  const auto first_from = [&](double time) {
    return std::ranges::find_if(
        words, [&](const Word& word) { return std::midpoint(word.start, word.end) >= time; });
  };
  return {first_from(from), first_from(to)};
}

}  // namespace

// Each split near the seam is scored by the letters that its two sides share with the old ones, and
// timestamps break ties. Letters are compared, since "every one" may come back as "everyone".
std::vector<Word> words_after(std::span<const Word> committed, std::span<const Word> pending,
                              std::vector<Word> hypothesis) {
  constexpr double compared_seconds = 2;
  if (committed.empty()) return hypothesis;
  const double end = committed.back().end;
  const double seam =
      std::min(end + drift_seconds, pending.empty() ? HUGE_VAL : std::midpoint(end, pending[0].start));
  const auto near_seam = [&](std::span<const Word> words) {
    return words_between(words, seam - compared_seconds, seam + compared_seconds);
  };
  const std::u32string before = bare_letters(near_seam(committed));
  const std::u32string after = bare_letters(near_seam(pending));
  const std::span<const Word> near = near_seam(hypothesis);
  const std::size_t by_time = words_between(near, -HUGE_VAL, seam).size();

  std::size_t best = by_time;
  double best_score = -HUGE_VAL;
  for (std::size_t split = 0; split <= near.size(); ++split) {
    // Moving a word across the seam must gain more than chance does, and more the further it lies from it.
    double cost = 0;
    for (const Word& word :
         near.subspan(std::min(split, by_time), std::max(split, by_time) - std::min(split, by_time))) {
      const double distance = std::max({word.start - seam, seam - word.end, 0.0}) / drift_seconds;
      cost += (0.5 + distance) * static_cast<double>(bare_letters({&word, 1}).size());
    }
    const double score = common_subsequence_length(before, bare_letters(near.first(split))) +
                         common_subsequence_length(after, bare_letters(near.subspan(split))) - cost;
    if (score > best_score) std::tie(best, best_score) = std::pair(split, score);
  }
  hypothesis.erase(hypothesis.begin(), hypothesis.begin() + (near.data() - hypothesis.data()) +
                                           static_cast<std::ptrdiff_t>(best));
  for (Word& word : hypothesis) {
    word.start = std::max(word.start, end);
    word.end = std::max(word.end, word.start);
  }
  return hypothesis;
}

}  // namespace asr

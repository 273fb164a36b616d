#include "streaming/word_join.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "asr/data/text.h"

namespace asr {
namespace {

// Case and punctuation are left out, unless a word has nothing else, as in the French "ça va ?".
std::u32string compared_letters(std::span<const Word> words) {
  std::u32string letters;
  for (const Word& word : words) {
    std::u32string own = decode_utf8(TextRules().in_case(word.text, TextRules::Case::lower));
    if (std::ranges::any_of(own, is_alphanumeric)) std::erase_if(own, std::not_fn(is_alphanumeric));
    letters += own;
  }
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
  constexpr double seam_margin_seconds = 0.1;
  const double seam =
      std::min(end + seam_margin_seconds, pending.empty() ? HUGE_VAL : std::midpoint(end, pending[0].start));
  const auto near_seam = [&](std::span<const Word> words) {
    return words_between(words, seam - compared_seconds, seam + compared_seconds);
  };
  const std::u32string before = compared_letters(near_seam(committed));
  const std::u32string after = compared_letters(near_seam(pending));
  const std::span<const Word> near = near_seam(hypothesis);
  const std::size_t by_time = words_between(near, -HUGE_VAL, seam).size();

  std::size_t best = by_time;
  double best_score = -HUGE_VAL;
  for (std::size_t split = 0; split <= near.size(); ++split) {
    // Moving a word across the seam must gain over half of its letters, and from half a second away it never
    // pays.
    double cost = 0;
    for (std::size_t i = std::min(split, by_time); i < std::max(split, by_time); ++i) {
      const double distance = std::abs(std::midpoint(near[i].start, near[i].end) - seam);
      cost += (0.5 + distance) * static_cast<double>(compared_letters(near.subspan(i, 1)).size());
    }
    const double score = common_subsequence_length(before, compared_letters(near.first(split))) +
                         common_subsequence_length(after, compared_letters(near.subspan(split))) - cost;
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

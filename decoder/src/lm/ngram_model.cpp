#include "asr/decoder/ngram_model.h"

#include <algorithm>
#include <cstring>

namespace asr {

History NgramModel::sentence_start() const {
  History history;
  score(history, find(start_mark));
  return history;
}

float NgramModel::score(History& history, WordId word) const {
  std::array<WordId, highest_order> reversed{word};
  std::ranges::copy(history.words, reversed.begin() + 1);
  std::array<Entry, highest_order> entries{};
  const int found = descend(std::span(reversed).first(std::min(history.length + 1, order())), entries);

  float total = entries[found - 1].probability;
  for (int context = found; context <= history.length; ++context) total += history.backoffs[context - 1];
  history.length = std::min(history.length + 1, highest_order - 1);
  for (int i = 0; i < highest_order - 1; ++i) {
    history.words[i] = reversed[i];
    history.backoffs[i] = entries[i].backoff;
  }
  return total;
}

std::uint64_t hash_word(std::string_view word) {
  constexpr std::uint64_t multiplier = 0xc6a4a7935bd1e995;
  const auto fold = [](std::uint64_t x) { return x ^ (x >> 47U); };
  std::uint64_t hash = word.size() * multiplier;
  for (std::size_t at = 0; at < word.size(); at += 8) {
    const std::size_t count = std::min<std::size_t>(8, word.size() - at);
    std::uint64_t block = 0;
    std::memcpy(&block, &word[at], count);
    hash = (hash ^ (count == 8 ? fold(block * multiplier) * multiplier : block)) * multiplier;
  }
  return fold(fold(hash) * multiplier);
}

}  // namespace asr

#include "asr/decoder/ngram_trie.h"

#include <algorithm>
#include <bit>

#include "asr/core/check.h"

namespace asr {

NgramTrie::NgramTrie(std::vector<std::string> words)
    : words_{std::string(unknown_mark)}, table_(std::bit_ceil((2 * words.size()) + 1)) {
  std::vector<std::pair<std::uint64_t, std::size_t>> order(words.size());
  for (std::size_t i = 0; i < words.size(); ++i) order[i] = {hash_word(words[i]), i};
  std::ranges::sort(order);
  for (const auto& [hash, index] : order) {
    require(hashes_.empty() || hashes_.back() != hash,
            R"(the words "{}" and "{}" have one hash; remove either)", words_.back(), words[index]);
    std::size_t slot = hash % table_.size();
    while (table_[slot] != unknown_word) slot = (slot + 1) % table_.size();
    table_[slot] = static_cast<WordId>(words_.size());
    hashes_.push_back(hash);
    words_.push_back(std::move(words[index]));
  }
}

WordId NgramTrie::find(std::string_view word) const {
  const std::uint64_t hash = hash_word(word);
  const std::size_t mask = table_.size() - 1;
  std::size_t slot = hash & mask;
  while (table_[slot] != unknown_word && hashes_[table_[slot] - 1] != hash) slot = (slot + 1) & mask;
  return table_[slot];
}

std::optional<std::uint32_t> NgramTrie::child(std::size_t level, std::uint32_t node, WordId word) const {
  const std::vector<WordId>& next = levels[level + 1].words;
  const auto end = next.begin() + levels[level].children[node + 1];
  const auto found = std::lower_bound(next.begin() + levels[level].children[node], end, word);
  if (found == end || *found != word) return std::nullopt;
  return static_cast<std::uint32_t>(found - next.begin());
}

int NgramTrie::descend(std::span<const WordId> reversed, std::span<Entry> entries) const {
  std::size_t found = 0;
  for (std::optional node = reversed[0]; node;) {
    entries[found] = {levels[found].probabilities[*node], levels[found].backoffs[*node]};
    ++found;
    node = found < reversed.size() ? child(found - 1, *node, reversed[found]) : std::nullopt;
  }
  return static_cast<int>(found);
}

}  // namespace asr

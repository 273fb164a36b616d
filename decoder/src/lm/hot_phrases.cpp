#include "asr/decoder/hot_phrases.h"

#include <algorithm>

namespace asr {

HotPhrases::HotPhrases(const std::vector<std::pair<std::string, double>>& phrases) {
  std::vector<Lexicon::Entry> entries;
  entries.reserve(phrases.size());
  for (const auto& [text, boost] : phrases) {
    entries.push_back({text + " ", static_cast<WordId>(entries.size() + 1),
                       static_cast<float>(boost / static_cast<double>(text.size()))});
  }
  trie_ = Lexicon(std::move(entries));
  links_.resize(trie_.nodes().size() - 1);

  // The trie is stored breadth first, so a node's failure link always points to a node that is already
  // complete.
  std::vector<int> depths(links_.size());
  double largest_partial = 0;
  double largest_remainder = 0;
  for (Node parent = 0; parent < links_.size(); ++parent) {
    for (Node node = trie_[parent].children; node < trie_[parent + 1].children; ++node) {
      depths[node] = depths[parent] + 1;
      const Node fallback = next(links_[parent].fallback, static_cast<char>(trie_[node].byte));
      Link& link = links_[node] = fallback == Lexicon::nowhere ? Link() : links_[fallback];
      link.fallback = fallback;
      link.favoured = link.favoured || trie_[node].best >= 0;
      if (trie_[node].word != unknown_word) link.boost += phrases[trie_[node].word - 1].second;
      for (Node child = trie_[node].children; child < trie_[node + 1].children; ++child)
        link.partial_boost =
            std::max(link.partial_boost, static_cast<double>(trie_[child].best) * depths[node]);
      largest_partial = std::max(largest_partial, link.partial_boost);
      largest_remainder = std::max(largest_remainder, link.boost - links_[parent].partial_boost);
    }
  }
  max_gain_ = largest_partial + largest_remainder;
}

HotPhrases::Node HotPhrases::next(Node node, char byte) const {
  for (; node != Lexicon::nowhere; node = links_[node].fallback) {
    if (const Node child = trie_.child(node, byte); child != Lexicon::nowhere) return child;
  }
  return byte == ' ' ? start : Lexicon::nowhere;
}

double HotPhrases::advance(Node& node, char byte) const {
  const double granted = partial_boost(node);
  node = next(node, byte);
  return node == Lexicon::nowhere ? -granted : links_[node].boost + links_[node].partial_boost - granted;
}

}  // namespace asr

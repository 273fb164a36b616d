#pragma once

#include "asr/decoder/lexicon.h"

namespace asr {

/// Hot word boosting (contextual biasing), as an Aho-Corasick automaton over the bytes of the phrases.
/// Phrases match only at word boundaries, so the caller feeds a space after each word. A hypothesis gets a
/// partial boost while it spells a phrase, so that it survives pruning, and loses that boost unless it
/// completes the phrase.
class HotPhrases {
 public:
  using Node = std::uint32_t;
  static constexpr Node start = Lexicon::root;

  /// Each entry is a phrase, with single spaces between its words, and its boost in nats.
  explicit HotPhrases(const std::vector<std::pair<std::string, double>>& phrases = {});

  bool empty() const { return trie_.empty(); }
  /// Advances `node` by one byte, and returns the change in the hypothesis's score.
  double advance(Node& node, char byte) const;
  /// Returns the boost granted so far for an unfinished phrase, which is withdrawn if the phrase is not
  /// completed.
  double partial_boost(Node node) const { return node == Lexicon::nowhere ? 0 : links_[node].partial_boost; }
  /// True if the last byte is part of a complete or partial phrase whose boost is not negative.
  bool is_favoured(Node node) const { return node != Lexicon::nowhere && links_[node].favoured; }
  /// An upper bound on the boost that any single label can add.
  double max_gain() const { return max_gain_; }

 private:
  struct Link {
    // The failure link: the longest suffix that starts at a word boundary and is in the trie.
    Node fallback = Lexicon::nowhere;
    double boost = 0;  // The total boost of all phrases that end at this node.
    double partial_boost = 0;
    bool favoured = false;
  };

  Node next(Node node, char byte) const;

  Lexicon trie_;  // The trie of the phrases, each scored by its boost per byte.
  std::vector<Link> links_;
  double max_gain_ = 0;
};

}  // namespace asr

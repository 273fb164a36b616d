#pragma once

#include "asr/decoder/lexicon.h"

namespace asr {

/// An Aho-Corasick automaton over the bytes of hot words and phrases, which match only at word boundaries. It
/// is fed a space at the end of each word.
///
/// A hypothesis is lent a share of the boost as it spells a phrase, so that it survives the beam, and pays
/// that back unless it completes the phrase.
class HotPhrases {
 public:
  using Node = std::uint32_t;
  static constexpr Node start = Lexicon::root;

  /// Each phrase has single spaces between its words, and a boost in nats.
  explicit HotPhrases(const std::vector<std::pair<std::string, double>>& phrases = {});

  bool empty() const { return trie_.empty(); }
  /// Moves `node` on by a byte, and returns what that adds to the score.
  double advance(Node& node, char byte) const;
  /// What has been lent so far.
  double loan(Node node) const { return node == Lexicon::nowhere ? 0 : links_[node].loan; }
  /// Whether the last byte belongs to a phrase, whole or begun, whose boost is not negative.
  bool is_favoured(Node node) const { return node != Lexicon::nowhere && links_[node].favoured; }
  /// No label adds more.
  double most_gain() const { return most_gain_; }

 private:
  struct Link {
    Node fallback = Lexicon::nowhere;  // the longest suffix that starts a word and is in the trie
    double boost = 0;                  // of all the phrases that end here
    double loan = 0;
    bool favoured = false;
  };

  Node next(Node node, char byte) const;

  Lexicon trie_;  // scored by boost per byte
  std::vector<Link> links_;
  double most_gain_ = 0;
};

}  // namespace asr

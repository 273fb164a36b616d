#pragma once

#include <optional>
#include <string>
#include <vector>

#include "asr/decoder/ngram_model.h"

namespace asr {

/// An in-memory n-gram model in plain arrays, from estimation or from an ARPA file. Trie paths run backwards
/// from the predicted word, and word ids follow the order of their hashes, so it maps directly onto KenLM's
/// trie.
class NgramTrie final : public NgramModel {
 public:
  /// The n-grams of one order. The children of a node are sorted by word id.
  struct Level {
    std::vector<WordId> words;  ///< The earliest word of each n-gram. For a unigram this equals its index.
    std::vector<float> probabilities;
    std::vector<float> backoffs;
    /// The index of each n-gram's first child in the next level, plus a final end index.
    std::vector<std::uint32_t> children;

    std::size_t size() const { return words.size(); }
  };

  /// Creates a model with no n-grams, and assigns ids to <unk> and to `words`, which must be distinct and
  /// must not include <unk>.
  explicit NgramTrie(std::vector<std::string> words);

  int order() const override { return static_cast<int>(levels.size()); }
  WordId find(std::string_view word) const override;

  const std::vector<std::string>& words() const { return words_; }
  /// The hashes of all words except <unk>, in ascending order.
  const std::vector<std::uint64_t>& hashes() const { return hashes_; }
  /// Returns the index, in the next level, of the n-gram that extends `node` to the left with `word`.
  std::optional<std::uint32_t> child(std::size_t level, std::uint32_t node, WordId word) const;

  std::vector<Level> levels;

 private:
  int descend(std::span<const WordId> reversed, std::span<Entry> entries) const override;

  std::vector<std::string> words_;
  std::vector<std::uint64_t> hashes_;
  std::vector<WordId> table_;  // An open-addressing hash table from a word's hash to its id.
};

}  // namespace asr

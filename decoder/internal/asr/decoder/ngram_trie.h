#pragma once

#include <optional>
#include <string>
#include <vector>

#include "asr/decoder/ngram_model.h"

namespace asr {

/// A model in plain arrays, as it is estimated or read from text. Paths run backwards, from the predicted
/// word to the earliest, and words are numbered by their hashes; so it maps directly onto KenLM's trie.
class NgramTrie final : public NgramModel {
 public:
  /// The n-grams of one order. Siblings ascend by word.
  struct Level {
    std::vector<WordId> words;  ///< The earliest of each. A unigram's is its own index.
    std::vector<float> probabilities;
    std::vector<float> backoffs;
    std::vector<std::uint32_t>
        children;  ///< Where each one's begin in the next level, and the end of the last's.

    std::size_t size() const { return words.size(); }
  };

  /// Numbers these distinct words and <unk>, which is not among them. There is no level yet.
  explicit NgramTrie(std::vector<std::string> words);

  int order() const override { return static_cast<int>(levels.size()); }
  WordId find(std::string_view word) const override;

  const std::vector<std::string>& words() const { return words_; }
  /// Ascending, of every word but <unk>.
  const std::vector<std::uint64_t>& hashes() const { return hashes_; }
  /// The index, in the next level, of a node's extension by an earlier word.
  std::optional<std::uint32_t> child(std::size_t level, std::uint32_t node, WordId word) const;

  std::vector<Level> levels;

 private:
  int descend(std::span<const WordId> reversed, std::span<Entry> entries) const override;

  std::vector<std::string> words_;
  std::vector<std::uint64_t> hashes_;
  std::vector<WordId> table_;  // open addressing, by hash
};

}  // namespace asr

#pragma once

#include <deque>
#include <unordered_map>

#include "asr/decoder/ngram_trie.h"

namespace asr {

struct EstimationOptions {
  int order = 4;
  /// Pruning thresholds: an n-gram is dropped if its count is at most entry n - 1. The first entry is 0, the
  /// entries never decrease, and the last one applies to all higher orders.
  std::vector<std::uint32_t> prune{0};
  std::size_t most_words = 0;  ///< Maximum vocabulary size, or 0 for no limit. Rarer words become <unk>.
};

/// The text for training an n-gram language model, stored as word ids. Including the arrays used in
/// estimation, it takes 24 bytes per word.
class TrainingText {
 public:
  /// Adds a sentence. Any <s> and </s> in it are ignored, and an empty sentence is dropped.
  void add(std::span<const std::string_view> sentence);

  std::size_t sentences() const { return sentences_; }
  std::size_t words() const { return tokens_.size() - (2 * sentences_); }

  /// Estimates an interpolated modified Kneser-Ney model (Chen and Goodman, 1998), as KenLM's lmplz does.
  /// Orders with no n-grams are omitted. Each order that has too few n-grams to estimate its discounts, and
  /// so uses defaults, is appended to `plain_discounts`.
  NgramTrie estimate(const EstimationOptions& options, std::vector<int>& plain_discounts) &&;

 private:
  std::uint32_t number_of(std::string_view word);
  /// Returns an empty model with the most frequent words, and converts `tokens_` to that model's word ids.
  NgramTrie choose_vocabulary(std::size_t most_words);

  std::deque<std::string> spellings_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
  std::vector<std::uint32_t> tokens_;
  std::size_t sentences_ = 0;
};

}  // namespace asr

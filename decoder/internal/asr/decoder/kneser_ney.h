#pragma once

#include <deque>
#include <unordered_map>

#include "asr/decoder/ngram_trie.h"

namespace asr {

struct EstimationOptions {
  int order = 4;
  /// An n-gram seen no more often than entry n - 1 is dropped. The first is 0, none is below the one before,
  /// and the last stands for all longer orders.
  std::vector<std::uint32_t> prune{0};
  std::size_t most_words = 0;  ///< The rest, which are the rarest, become <unk>. 0 for no limit.
};

/// Sentences, as numbers. With the estimate's own arrays they take 24 bytes a word.
class TrainingText {
 public:
  /// One with no words is left out. Sentence marks among them are too.
  void add(std::span<const std::string_view> sentence);

  std::size_t sentences() const { return sentences_; }
  std::size_t words() const { return tokens_.size() - (2 * sentences_); }

  /// Interpolated modified Kneser-Ney (Chen and Goodman, 1998), as KenLM's lmplz computes it. Orders that
  /// would be empty are left out. `plain_discounts` gets each order that has too few n-grams to estimate its
  /// own.
  NgramTrie estimate(const EstimationOptions& options, std::vector<int>& plain_discounts) &&;

 private:
  std::uint32_t number_of(std::string_view word);
  /// Renumbers the tokens as the result does.
  NgramTrie choose_vocabulary(std::size_t most_words);

  std::deque<std::string> spellings_;
  std::unordered_map<std::string_view, std::uint32_t> numbers_;
  std::vector<std::uint32_t> tokens_;
  std::size_t sentences_ = 0;
};

}  // namespace asr

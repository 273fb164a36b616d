#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

namespace asr {

using WordId = std::uint32_t;
constexpr WordId unknown_word = 0;

constexpr std::string_view unknown_mark = "<unk>";
constexpr std::string_view start_mark = "<s>";
constexpr std::string_view end_mark = "</s>";

constexpr int highest_order = 8;

/// The n-gram context: the preceding words that the next word's probability depends on.
struct History {
  std::array<WordId, highest_order - 1> words{};  ///< The preceding words, most recent first.
  /// Entry i is the back-off weight of the context formed by the last i + 1 words.
  std::array<float, highest_order - 1> backoffs{};
  int length = 0;
};

/// The interface to a back-off n-gram language model. All scores are log10 probabilities. Thread-safe.
class NgramModel {
 public:
  virtual ~NgramModel() = default;

  virtual int order() const = 0;
  virtual WordId find(std::string_view word) const = 0;

  History sentence_start() const;
  /// Returns log10 P(word | history), and then appends the word to `history`.
  float score(History& history, WordId word) const;

 protected:
  struct Entry {
    float probability;
    float backoff;
  };

  /// `reversed` is the predicted word followed by its context, most recent first. Fills `entries` with the
  /// stored unigram, bigram and so on for it, and returns how many exist, which is at least 1.
  virtual int descend(std::span<const WordId> reversed, std::span<Entry> entries) const = 0;
};

/// Hashes a word with MurmurHash64A, as KenLM does to look words up.
std::uint64_t hash_word(std::string_view word);

}  // namespace asr

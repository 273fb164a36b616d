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

/// What a word's probability depends on.
struct History {
  std::array<WordId, highest_order - 1> words{};    ///< The latest first.
  std::array<float, highest_order - 1> backoffs{};  ///< Of the latest 1, 2... words as a context.
  int length = 0;
};

/// A back-off n-gram model. All its scores are log10. Thread-safe.
class NgramModel {
 public:
  virtual ~NgramModel() = default;

  virtual int order() const = 0;
  virtual WordId find(std::string_view word) const = 0;

  History sentence_start() const;
  /// Of `word` after `history`, which it then joins.
  float score(History& history, WordId word) const;

 protected:
  struct Entry {
    float probability;
    float backoff;
  };

  /// Fills an entry for each stored n-gram that ends as `reversed` begins, shortest first, and returns how
  /// many there are: at least the unigram.
  virtual int descend(std::span<const WordId> reversed, std::span<Entry> entries) const = 0;
};

/// MurmurHash64A, by which KenLM knows a word.
std::uint64_t hash_word(std::string_view word);

}  // namespace asr

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/decoder/ngram_model.h"

namespace asr {

/// A trie of words' bytes, so that it serves characters and word pieces alike. Copies share their nodes.
class Lexicon {
 public:
  struct Entry {
    std::string spelling;
    WordId word;  ///< Not `unknown_word`.
    float score;
  };

  /// Breadth first, so a node's children end where the next node's begin. One more marks the end.
  struct Node {
    std::uint32_t children;
    WordId word;  ///< That ends here, or `unknown_word`.
    float best;   ///< The highest score here or beneath.
    std::uint32_t byte;
  };

  static constexpr std::uint32_t root = 0;
  static constexpr std::uint32_t nowhere = ~0U;

  /// Of equal spellings, the first counts.
  explicit Lexicon(std::vector<Entry> entries = {});
  /// Over stored nodes, which `owner` keeps alive. Check `is_sound` before any other use.
  Lexicon(std::span<const Node> nodes, std::shared_ptr<const void> owner)
      : nodes_(nodes), owner_(std::move(owner)) {}

  /// Whether the nodes form a tree, of words below `words`.
  bool is_sound(std::size_t words) const;
  bool empty() const { return nodes_.size() <= 2; }
  std::span<const Node> nodes() const { return nodes_; }
  const Node& operator[](std::uint32_t node) const { return nodes_[node]; }

  /// `nowhere` if there is none, or `node` is.
  std::uint32_t child(std::uint32_t node, char byte) const {
    if (node == nowhere) return nowhere;
    for (std::uint32_t each = nodes_[node].children; each < nodes_[node + 1].children; ++each) {
      if (nodes_[each].byte == static_cast<unsigned char>(byte)) return each;
    }
    return nowhere;
  }

  void for_each_word(FunctionRef<void(std::string_view)> visit) const;

 private:
  std::span<const Node> nodes_;
  std::shared_ptr<const void> owner_;
};

}  // namespace asr

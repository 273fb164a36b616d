#pragma once

#include <memory>
#include <string>
#include <vector>

#include "asr/core/function_ref.h"
#include "asr/decoder/ngram_model.h"

namespace asr {

/// A prefix tree (trie) of words. It is over bytes, so that it works for both characters and word pieces.
/// Copies share their nodes.
class Lexicon {
 public:
  struct Entry {
    std::string spelling;
    WordId word;  ///< The word's id, which must not be `unknown_word`.
    float score;
  };

  /// Nodes are stored breadth first, so a node's children end where the next node's children begin. A
  /// sentinel node marks the end.
  struct Node {
    std::uint32_t children;
    WordId word;  ///< The word that ends at this node, or `unknown_word` if none does.
    float best;   ///< The highest score of any word at or below this node.
    std::uint32_t byte;
  };

  static constexpr std::uint32_t root = 0;
  static constexpr std::uint32_t nowhere = ~0U;

  /// Builds the trie. If several entries have the same spelling, the first one's id is used.
  explicit Lexicon(std::vector<Entry> entries = {});
  /// Wraps nodes from a file, which `owner` keeps alive. Call `is_valid` before any other use.
  Lexicon(std::span<const Node> nodes, std::shared_ptr<const void> owner)
      : nodes_(nodes), owner_(std::move(owner)) {}

  /// True if the nodes form a tree, and every word id is below `words`.
  bool is_valid(std::size_t words) const;
  bool empty() const { return nodes_.size() <= 2; }
  std::span<const Node> nodes() const { return nodes_; }
  const Node& operator[](std::uint32_t node) const { return nodes_[node]; }

  /// Returns a node's child for this byte. Returns `nowhere` if there is no such child, or if `node` is
  /// `nowhere`.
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

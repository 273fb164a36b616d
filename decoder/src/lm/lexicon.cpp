#include "asr/decoder/lexicon.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace asr {

Lexicon::Lexicon(std::vector<Entry> entries) {
  constexpr float lowest = -1000;
  std::ranges::stable_sort(entries, {}, &Entry::spelling);
  struct Branch {
    std::span<const Entry> entries;  // The entries whose spellings start with this node's prefix.
    std::size_t depth;
  };
  auto nodes = std::make_shared<std::vector<Node>>(1);
  std::vector<Branch> branches{{entries, 0}};
  for (std::size_t node = 0; node < branches.size(); ++node) {
    std::span<const Entry> rest = branches[node].entries;
    const std::size_t depth = branches[node].depth;
    Node& own = (*nodes)[node] = {static_cast<std::uint32_t>(nodes->size()), unknown_word, lowest,
                                  (*nodes)[node].byte};
    for (const Entry& entry : rest) own.best = std::max(own.best, entry.score);
    for (; !rest.empty() && rest[0].spelling.size() == depth; rest = rest.subspan(1)) {
      if (own.word == unknown_word) own.word = rest[0].word;
    }
    while (!rest.empty()) {
      const char byte = rest[0].spelling[depth];
      const auto end = std::ranges::partition_point(
          rest, [&](const Entry& entry) { return entry.spelling[depth] == byte; });
      nodes->push_back({.byte = static_cast<unsigned char>(byte)});
      branches.push_back({{rest.begin(), end}, depth + 1});
      rest = {end, rest.end()};
    }
  }
  nodes->push_back({.children = static_cast<std::uint32_t>(nodes->size())});
  nodes_ = *nodes;
  owner_ = std::move(nodes);
}

bool Lexicon::is_valid(std::size_t words) const {
  for (std::size_t node = 0; node + 1 < nodes_.size(); ++node) {
    const Node& own = nodes_[node];
    if (own.children <= node || own.children > nodes_[node + 1].children || own.word >= words ||
        !std::isfinite(own.best))
      return false;
  }
  return nodes_.size() >= 2 && nodes_.back().children == nodes_.size() - 1;
}

void Lexicon::for_each_word(FunctionRef<void(std::string_view)> visit) const {
  std::string spelling;
  // The depth-first stack of nodes to visit, each with its depth.
  std::vector<std::pair<std::uint32_t, std::size_t>> waiting{{root, 0}};
  while (!waiting.empty()) {
    const auto [node, depth] = waiting.back();
    waiting.pop_back();
    spelling.resize(depth);
    if (depth > 0) spelling.back() = static_cast<char>(nodes_[node].byte);
    if (nodes_[node].word != unknown_word) visit(spelling);
    for (std::uint32_t each = nodes_[node + 1].children; each-- > nodes_[node].children;)
      waiting.emplace_back(each, depth + 1);
  }
}

}  // namespace asr

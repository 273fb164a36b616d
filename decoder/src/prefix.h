#pragma once

#include <algorithm>
#include <memory>

#include "asr/core/random.h"
#include "asr/decoder/path.h"

namespace asr {

/// The labels that a beam search hypothesis has emitted so far. It is a reference-counted linked list, so
/// hypotheses share their common beginnings.
class Prefix {
 public:
  Prefix then(const Emission& emission) const {
    Prefix longer;
    longer.last_ = std::make_shared<Node>(last_, Random(text()).fork(emission.symbol).key(), emission);
    return longer;
  }

  /// Returns a 64-bit hash of the labels that ignores their timestamps.
  std::uint64_t text() const { return last_ ? last_->text : 0; }
  /// Returns the last emission, whose symbol is -1 if the prefix is empty.
  Emission last() const { return last_ ? last_->emission : Emission{-1, 0, 0, 0}; }

  Path path() const {
    Path emissions;
    for (const Node* node = last_.get(); node != nullptr; node = node->before.get())
      emissions.push_back(node->emission);
    std::ranges::reverse(emissions);
    return emissions;
  }

 private:
  struct Node {
    Node(std::shared_ptr<Node> earlier, std::uint64_t hash, const Emission& own)
        : before(std::move(earlier)), text(hash), emission(own) {}
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    // Frees the list in a loop, because recursion over a long recording would overflow the stack.
    ~Node() {
      while (before.use_count() == 1) before = std::shared_ptr(std::move(before->before));
    }

    std::shared_ptr<Node> before;
    std::uint64_t text;
    Emission emission;
  };

  std::shared_ptr<Node> last_;
};

}  // namespace asr

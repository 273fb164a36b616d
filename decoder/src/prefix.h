#pragma once

#include <algorithm>
#include <memory>

#include "asr/core/random.h"
#include "asr/decoder/path.h"

namespace asr {

/// What a hypothesis has written so far. Prefixes share their beginnings, which last as long as any needs
/// them.
class Prefix {
 public:
  Prefix then(const Emission& emission) const {
    Prefix longer;
    longer.last_ = std::make_shared<Node>(last_, Random(text()).fork(emission.symbol).key(), emission);
    return longer;
  }

  /// A 64-bit hash of the labels, whatever their timing.
  std::uint64_t text() const { return last_ ? last_->text : 0; }
  /// Its symbol is -1 for the empty prefix.
  Emission last() const { return last_ ? last_->emission : Emission{-1, 0, 0, 0}; }
  Prefix without_last() const {
    Prefix shorter;
    shorter.last_ = last_->before;
    return shorter;
  }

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
    // In a loop: a recursion as deep as a long recording would overflow the stack.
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

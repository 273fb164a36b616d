#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace asr {

/// SplitMix64's finaliser: a bijective hash in which every input bit affects every output bit.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27U)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31U);
}

/// A counter-based random number generator. A stream depends only on its seed and on the keys passed to
/// `fork`. Unlike <random>'s distributions, it gives the same values with every standard library.
class Random {
 public:
  constexpr explicit Random(std::uint64_t seed) : key_(mix(seed + golden)) {}

  /// Derives an independent random stream from this stream's key and an index, like JAX's fold_in.
  constexpr Random fork(std::int64_t index) const {
    return Random(key_ ^ mix(static_cast<std::uint64_t>(index)));
  }
  constexpr Random fork(std::string_view name) const {
    Random stream = *this;
    for (const char letter : name) stream = stream.fork(static_cast<unsigned char>(letter));
    return stream;
  }

  constexpr std::uint64_t key() const { return key_; }
  constexpr std::uint64_t bits() { return mix(key_ + (golden * ++counter_)); }
  /// Returns a random integer in [0, bound).
  constexpr std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(bits() % static_cast<std::uint64_t>(bound));
  }
  /// Returns a uniformly distributed number in [low, high).
  constexpr float uniform(float low, float high) {
    return low + ((high - low) * static_cast<float>(bits() >> 40U) * 0x1p-24F);
  }
  template <class T>
  void shuffle(std::vector<T>& items) {
    for (auto left = std::ssize(items); left > 1; --left) std::swap(items[left - 1], items[below(left)]);
  }

 private:
  static constexpr std::uint64_t golden = 0x9E3779B97F4A7C15ULL;

  std::uint64_t key_;
  std::uint64_t counter_ = 0;
};

}  // namespace asr

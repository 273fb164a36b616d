#pragma once

#include <cmath>

#include "asr/core/random.h"
#include "asr/core/shape.h"

namespace asr::selftest {

constexpr float dropout_rate = 0.25F;

// The reference hash for dropout masks: every device must drop the same elements. It is fixed to seed 7, step
// 3 and a layer named "layer".

inline std::uint32_t mask_hash(Index utterance, Index row, std::uint64_t counter) {
  constexpr Random layer(Random(7).fork(3).fork("layer").key());
  const std::uint64_t key = layer.fork(utterance).fork(row).key();
  auto hash = static_cast<std::uint32_t>(key + counter);
  hash = ((hash ^ (hash >> 16U)) * 0x7FEB352DU) ^ static_cast<std::uint32_t>(key >> 32U);
  return (hash ^ (hash >> 15U)) * 0x846CA68BU;
}

inline double factor_for(std::uint32_t hash) {
  return std::ldexp(hash, -32) < dropout_rate ? 0 : 1 / (1 - double{dropout_rate});
}

inline double dropout_factor(Index utterance, Index time, Index column) {
  return factor_for(mask_hash(utterance, time, column));
}

/// In attention dropout, two keys that are 8 apart share one hash.
inline double attention_dropout_factor(Index utterance, Index head, Index query, Index key) {
  const bool is_second = key % 16 >= 8;
  const std::uint32_t hash = mask_hash(utterance, head, (query * 0x9E3779B1LL) + key - (is_second ? 8 : 0));
  return factor_for(is_second ? hash * 0x9E3779B9U : hash);
}

}  // namespace asr::selftest

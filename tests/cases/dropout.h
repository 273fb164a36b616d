#pragma once

#include <cmath>

#include "asr/core/random.h"
#include "asr/core/shape.h"

namespace asr::cases {

constexpr float dropout_rate = 0.25F;

/// At seed 7 and step 3, of a layer named "layer". The mask is part of the contract: every device must drop
/// the same elements.
inline double dropout_factor(Index utterance, Index time, Index column) {
  constexpr Random layer(Random(7).fork(3).fork("layer").key());
  const std::uint64_t key = layer.fork(utterance).fork(time).key();
  auto hash = static_cast<std::uint32_t>(key + column);
  hash = ((hash ^ (hash >> 16U)) * 0x7FEB352DU) ^ static_cast<std::uint32_t>(key >> 32U);
  hash = (hash ^ (hash >> 15U)) * 0x846CA68BU;
  return std::ldexp(hash, -32) < dropout_rate ? 0 : 1 / (1 - double{dropout_rate});
}

}  // namespace asr::cases

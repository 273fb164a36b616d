#pragma once

#include <optional>
#include <string_view>

#include "asr/core/sequence.h"

namespace asr {

/// Transformer-XL's relative positions. The score of query i and key j becomes
/// (q_i + content_bias) . k_j + (q_i + position_bias) . table[time - 1 + j - i].
struct RelativePositions {
  Tensor table;          ///< [1, 2 * time - 1, width], or undefined for no relative positions.
  Tensor content_bias;   ///< [heads, head size]
  Tensor position_bias;  ///< [heads, head size]
};

struct GeneralAttention {
  Index heads = 1;
  std::optional<float> scale;  ///< Multiplies the scores. The default is 1 / sqrt(head size).
  bool causal = false;         ///< Causal mask: a query attends to no key after its own position.
  Index query_offset = 0;      ///< The position of the first query among the keys, as with a KV cache.
  RelativePositions relative;  ///< Only for self-attention without a causal mask or a query offset.
  float dropout = 0;
  std::string_view layer;  ///< The layer's name, which seeds the dropout mask.
};

/// Multi-head self- or cross-attention. The keys and values must have the same shape and lengths; the
/// queries' lengths may differ.
Sequence general_attention(Context& ctx, const Sequence& queries, const Sequence& keys,
                           const Sequence& values, const GeneralAttention& options);

}  // namespace asr

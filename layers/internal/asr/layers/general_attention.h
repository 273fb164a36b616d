#pragma once

#include <optional>
#include <string_view>

#include "asr/core/sequence.h"

namespace asr {

struct GeneralAttention {
  Index heads = 1;
  std::optional<float> scale;  ///< Multiplies the scores. The default is 1 / sqrt(head size).
  bool causal = false;         ///< Causal mask: a query attends to no key after its own position.
  Index query_offset = 0;      ///< The position of the first query among the keys, as with a KV cache.
  /// Relative-position scores, [batch, heads, query time, span], or undefined for none. They are added to the
  /// dot products before scaling. Column c is for the key that lies c - `relative_before` frames after the
  /// query.
  Tensor relative_scores;
  Index relative_before = 0;
  float dropout = 0;
  std::string_view layer;  ///< The layer's name, which seeds the dropout mask.
};

/// Multi-head self- or cross-attention. The keys and values must have the same shape and lengths; the
/// queries' lengths may differ.
Sequence general_attention(Context& ctx, const Sequence& queries, const Sequence& keys,
                           const Sequence& values, const GeneralAttention& options);

}  // namespace asr

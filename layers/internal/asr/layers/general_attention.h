#pragma once

#include <optional>
#include <string_view>

#include "asr/core/sequence.h"

namespace asr {

struct GeneralAttention {
  Index heads = 1;
  std::optional<float> scale;  ///< Of the scores; by default 1 / sqrt(a head's width).
  bool causal = false;         ///< A query sees no key after its own position.
  Index query_offset = 0;      ///< The position of the first query among the keys, as with a KV cache.
  /// [batch, heads, queries' time, span], or undefined: added to the dot products, before the scale. Column c
  /// is for the key that lies c - `relative_before` frames after the query.
  Tensor relative_scores;
  Index relative_before = 0;
  float dropout = 0;
  std::string_view layer;  ///< Keys the dropout mask.
};

/// The keys and the values have one shape and the same lengths. The queries have their own.
Sequence general_attention(Context& ctx, const Sequence& queries, const Sequence& keys,
                           const Sequence& values, const GeneralAttention& options);

}  // namespace asr

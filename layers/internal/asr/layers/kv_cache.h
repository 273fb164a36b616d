#pragma once

// Attention with a KV cache, for a decoder that writes one token at a time. A step's input is [1, rows,
// width], with one row for each hypothesis. These ops are for inference: they record no gradient.

#include <span>

#include "asr/kernels/cached_attention.h"
#include "asr/layers/fused.h"
#include "asr/layers/linear.h"

namespace asr {

/// The keys and values of one attention layer, in the matmul input type or in int8.
class KvCache {
 public:
  /// An empty cache, for self-attention.
  KvCache(Context& ctx, Index slots, Index positions, Index width, Index heads);
  /// A cache of projected encoder frames, for cross-attention. Each utterance is a slot. A bias of the keys
  /// would not change the softmax, so they must have none.
  KvCache(const Branch& keys, const Branch& values, Index heads);
  /// The same, from the frames and the two projections. It is in int8 if they are, and the head size allows.
  static KvCache of_frames(Context& ctx, const Sequence& frames, const Linear& key, const Linear& value,
                           Index heads);

  /// Projects x, stores row r's key and value in slot r, and returns the concatenated heads. `slots` is i32
  /// [rows, positions], and gives the slot that holds each position of a row's history.
  Sequence self_attend(Context& ctx, const Sequence& x, const AttentionWeights& projections,
                       const Tensor& slots, Index position) const;
  /// Returns the concatenated heads. `slots` lists each row's slot. Unless `kept_queries` is undefined, it
  /// receives the queries, as f32 [rows, width].
  Sequence cross_attend(Context& ctx, const Branch& queries, const Lengths& slots,
                        const Tensor& kept_queries = {}) const;
  /// Writes one head's scores before the softmax, for queries that `cross_attend` kept. `scores` is [rows,
  /// length], for the first `length` positions.
  void score(Context& ctx, const Tensor& queries, const Lengths& slots, Index head,
             const Tensor& scores) const;

 private:
  KvCache() = default;

  kernels::KvCacheView view() const;
  void require_slots(const Lengths& slots, Index rows) const;

  Shape shape_;  // The slots, the positions and the width. KvCacheView gives their order in memory.
  Tensor keys_;  // In int8, these hold the values too.
  Tensor values_;
  Tensor value_bias_;
  Lengths lengths_;
  Index heads_ = 0;
};

/// Adds one row of `table` to every frame of x, for inference. On a GPU that is left to the next kernel.
Branch add_row(Context& ctx, const Sequence& x, const Tensor& table, Index row);

}  // namespace asr

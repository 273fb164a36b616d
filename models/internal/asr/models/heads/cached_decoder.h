#pragma once

#include <map>

#include "asr/layers/kv_cache.h"
#include "asr/models/heads/attention_decoder.h"

namespace asr {

/// Runs an attention decoder one token at a time, with its KV caches on the device. Each row is a hypothesis
/// for one window, which is one utterance of the encoder's batch. The rows of a window share its
/// cross-attention keys and values, and all rows are at the same position.
class CachedDecoder {
 public:
  /// For each position of a hypothesis, the row that computed it.
  using Trail = std::vector<std::int32_t>;

  /// The context and the head must outlive the decoder.
  CachedDecoder(Context& ctx, const AttentionDecoderHead& head, const Sequence& encoded, Index max_rows);

  /// Starts again at position 0, with a row for each of these windows.
  void start(std::vector<std::int32_t> windows);
  /// Makes row i continue what was row `parents[i]`. Rows can be dropped, repeated and reordered.
  void keep(std::span<const Index> parents);
  /// Takes each row's next token, as i32 [rows] on the device. Returns the input of the head's `logits`.
  Sequence step(const Tensor& tokens);

  Index rows() const { return windows_.batch(); }
  Index position() const { return position_; }
  Trail trail(Index row) const;

  struct Query {
    std::int32_t window;
    Index position;
    std::int32_t row;  ///< From the hypothesis's trail.
  };
  /// The scores of some alignment heads before the softmax, [heads, queries, frames], for steps since the
  /// last `start`.
  std::vector<float> alignment_scores(std::span<const Index> heads, std::span<const Query> queries,
                                      Index frames) const;

 private:
  void set_rows(std::vector<std::int32_t> windows);

  Context& ctx_;
  const AttentionDecoderHead& head_;
  Index max_rows_;
  std::vector<KvCache> tokens_;  // one of each cache for each block
  std::vector<KvCache> frames_;
  // The cross-attention queries of each block with an alignment head, [positions * max_rows, width].
  std::map<Index, Tensor> queries_;
  Index position_ = 0;
  Lengths windows_;
  Lengths row_count_;
  std::vector<std::int32_t>
      trails_;  // [rows, positions]; a position that is still to come has the row itself
  Tensor device_trails_;
};

}  // namespace asr

#pragma once

#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// Transformer-XL's relative positions, for self-attention without a causal mask. The score of query i and
/// key j becomes (q_i + content_bias) . k_j + (q_i + position_bias) . table[time - 1 + j - i].
struct RelativePositions {
  /// The number of rows in the table: one for each distance, and at least one.
  static constexpr Index rows(Index time) { return time > 0 ? (2 * time) - 1 : 1; }

  constexpr explicit operator bool() const { return table != nullptr; }

  const float* table = nullptr;          // [rows(time), heads, head_size]; null if there are no such scores
  const float* content_bias = nullptr;   // [heads, head_size]
  const float* position_bias = nullptr;  // [heads, head_size]
};

struct RelativeGradients {
  float* dtable = nullptr;
  float* dcontent_bias = nullptr;
  float* dposition_bias = nullptr;
};

/// Multi-head attention. For each head, y = dropout(softmax(scale * q k^T)) v over an utterance's unpadded
/// keys. As in FlashAttention, the attention matrix is never stored: the backward pass recomputes it. A query
/// with no keys gives zeros.
///
/// The first key is subtracted from every key, which leaves the softmax unchanged. Trained keys can share so
/// large an offset that scores reach 10,000, and rounding would then erase their differences.
struct Attention {
  Frames queries;
  Frames keys;
  Index heads;
  Index head_size;
  float scale;             // multiplies the scores; must be above 0
  bool causal = false;     // causal mask: a query attends to no key after its own position
  Index query_offset = 0;  // the position of the first query among the keys
  RelativePositions relative;
  DropoutMask mask;
};

/// Each of the three inputs is [batch, time, heads, head_size].
struct AttentionInputs {
  const float* queries;
  const float* keys;
  const float* values;
};

struct AttentionForward {
  Attention op;
  AttentionInputs inputs;
  float* y;
  float* log_sums;  // [batch, heads, queries.time]: the log-sum-exp of each query's scores
};

struct AttentionBackward {
  Attention op;
  AttentionInputs inputs;
  const float* y;
  const float* log_sums;
  const float* dy;
  float* dqueries;
  float* dkeys;
  float* dvalues;
  RelativeGradients drelative;
};

void run(cpu::Team& team, const AttentionForward& args);
void run(cpu::Team& team, const AttentionBackward& args);
void run(cuda::Gpu& gpu, const AttentionForward& args);
void run(cuda::Gpu& gpu, const AttentionBackward& args);

}  // namespace asr::kernels

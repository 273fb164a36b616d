#pragma once

#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// Relative-position attention scores, as in Transformer-XL and Parakeet: one for each query and distance.
/// Column c is for the key that lies c - `before` frames after the query; keys outside the span get 0.
struct RelativeScores {
  const float* values = nullptr;  // [batch, heads, queries.time, span]; null if there are no such scores
  Index span = 0;
  Index before = 0;
};

/// Multi-head attention. For each head, y = dropout(softmax(scale * (q k^T + relative))) v over an
/// utterance's unpadded keys. As in FlashAttention, the attention matrix is never stored: the backward pass
/// recomputes it. A query with no keys gives zeros.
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
  RelativeScores relative;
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
  float* drelative;
};

void run(cpu::Team& team, const AttentionForward& args);
void run(cpu::Team& team, const AttentionBackward& args);
void run(cuda::Gpu& gpu, const AttentionForward& args);
void run(cuda::Gpu& gpu, const AttentionBackward& args);

}  // namespace asr::kernels

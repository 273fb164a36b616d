#pragma once

#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// A score for each query and relative position, as in Transformer-XL and Parakeet. Column c is for the key
/// that lies c - `before` frames after the query; keys outside the span get 0.
struct RelativeScores {
  const float* values = nullptr;  // [batch, heads, queries.time, span]; null for none
  Index span = 0;
  Index before = 0;
};

/// For each head, y = dropout(softmax(scale * (q k^T + relative))) v over an utterance's real keys. The
/// weights are never held whole: the backward pass computes them again. A query with no keys gives zeros.
///
/// Keys are taken relative to the first, which changes no weight. Trained keys can share so large a part that
/// scores reach 10,000, and rounding would take their differences away.
struct Attention {
  Frames queries;
  Frames keys;
  Index heads;
  Index head_size;
  float scale;             // above 0
  bool causal = false;     // a query sees no key after its own position
  Index query_offset = 0;  // the position of the first query among the keys
  RelativeScores relative;
  DropoutMask mask;
};

/// Each is [batch, time, heads, head_size].
struct AttentionInputs {
  const float* queries;
  const float* keys;
  const float* values;
};

struct AttentionForward {
  Attention op;
  AttentionInputs inputs;
  float* y;
  float* log_sums;  // [batch, heads, queries.time]: of the softmax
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

#pragma once

#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// For each head, y = dropout(softmax(q k^T / sqrt(head_size))) v over an utterance's real frames, in f32 at
/// any precision. The weights are never held whole: the backward pass makes them again.
///
/// Keys are taken relative to the first, which changes no weight. Trained keys can share so large a part that
/// scores reach 10,000, and f32 would round their differences away.
struct Attention {
  Frames frames;
  Index heads;
  Index head_size;
  DropoutMask mask;      // a query is its frame, and its column is key * heads + head
  const float* queries;  // [batch, time, heads, head_size], as are the keys, values and results
  const float* keys;
  const float* values;
};

struct AttentionForward {
  Attention op;
  float* y;
  float* log_sums;  // [batch, heads, time]: of the softmax
};

struct AttentionBackward {
  Attention op;
  const float* y;
  const float* log_sums;
  const float* dy;
  float* dqueries;
  float* dkeys;
  float* dvalues;
};

void run(cpu::Team& team, const AttentionForward& args);
void run(cpu::Team& team, const AttentionBackward& args);
void run(cuda::Gpu& gpu, const AttentionForward& args);
void run(cuda::Gpu& gpu, const AttentionBackward& args);

}  // namespace asr::kernels

#pragma once

// Attention for a decoder that writes one token at a time. Each row of the batch has one query, and its keys
// and values are in a KV cache. There is no backward pass.

#include "asr/kernels/launch.h"
#include "asr/kernels/views.h"

namespace asr::kernels {

/// The keys and values of one attention layer. On a GPU both may be bf16. For cross-attention on the CPU
/// they may be int8: see int8_attention.h.
struct KvCacheView {
  static constexpr Index max_capacity = 8192;
  static constexpr Index max_head_size = 128;

  Index capacity;  // the positions in each slot
  Index heads;
  Index head_size;
  // [slots, capacity, heads, head_size]. For self-attention the first two axes are swapped, so that a short
  // text touches only the start of the memory.
  OutputView keys;
  OutputView values;
  Index slots;

  constexpr Index width() const { return heads * head_size; }
};

/// The output of a projection, [rows, heads, head_size] with `stride` elements from row to row.
struct ProjectedRows {
  InputView values;
  Index stride = 0;
  const float* bias = nullptr;  // still to be added; always null on the CPU
};

/// Self-attention at one position. Row r first stores its key and value in slot r, and then attends to
/// position p of slot `slots[r, p]`, for each p up to `position`. So rows can share a history, and be dropped
/// or reordered, with no copy of the cache. `slots[r, position]` must be r.
struct SelfAttentionStep {
  KvCacheView cache;
  Index rows;
  Index position;
  const std::int32_t* slots;  // [rows, capacity]
  ProjectedRows queries;
  ProjectedRows keys;
  ProjectedRows values;
  OutputView y;  // [rows, heads, head_size]
};

/// Cross-attention: row r attends to the unpadded frames of slot `slots[r]`, which other rows may share. A
/// slot with no frames gives zeros.
struct CrossAttentionStep {
  KvCacheView cache;
  Frames frames;  // of the slots
  Index rows;
  const std::int32_t* slots;       // [rows]
  const std::int32_t* host_slots;  // a host copy of `slots`, for sizing a launch
  ProjectedRows queries;
  const float* value_bias;  // still to be added to the cached values; always null on the CPU
  float* kept_queries;      // [rows, heads, head_size]: receives the queries with their bias; may be null
  OutputView y;
};

/// One head's attention scores before the softmax, for the first `length` positions of each row's slot.
struct HeadScores {
  KvCacheView cache;
  Index rows;
  Index head;
  Index length;
  const std::int32_t* slots;  // [rows]
  Index distinct_slots;       // for sizing a launch
  const float* queries;       // [rows, heads, head_size]
  float* scores;              // [rows, length]
};

void run(cpu::Team& team, const SelfAttentionStep& args);
void run(cpu::Team& team, const CrossAttentionStep& args);
void run(cpu::Team& team, const HeadScores& args);
void run(cuda::Gpu& gpu, const SelfAttentionStep& args);
void run(cuda::Gpu& gpu, const CrossAttentionStep& args);
void run(cuda::Gpu& gpu, const HeadScores& args);

}  // namespace asr::kernels

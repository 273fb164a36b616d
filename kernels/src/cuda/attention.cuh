#pragma once

// What the two attention kernels share: the f32 one of attention_simt.cu, and the one on tensor cores of
// attention_mma.cu. attention.cu chooses between them, and prepares their operands. Relative positions are in
// attention_relative.cuh.

#include <cuda_bf16.h>

#include "asr/kernels/attention.h"
#include "back_ends.h"
#include "cuda/frames.cuh"

namespace asr::kernels::cuda {

/// The arguments of `Attention`, in a form that device code can use.
struct DeviceAttention {
  static constexpr int block_frames = 64;

  DeviceAttention(const Attention& op)
      : queries(op.queries),
        keys(op.keys),
        heads(extent(op.heads)),
        head_size(extent(op.head_size)),
        scale(op.scale),
        causal(op.causal),
        query_offset(extent(op.query_offset)),
        mask(op.mask) {}

  DeviceFrames queries;
  DeviceFrames keys;
  int heads;
  int head_size;
  float scale;
  bool causal;
  int query_offset;
  DropoutMask mask;
};

/// One thread block's work: 64 frames of one head of one utterance. It owns either queries or keys, and loops
/// over the others, so no sum is shared between blocks and the results are deterministic.
struct AttentionBlock {
  static constexpr int frames = DeviceAttention::block_frames;

  /// The number of thread blocks to launch.
  static unsigned count(const Attention& op, const Frames& owned) {
    return extent(owned.batch * op.heads * divide_up<Index>(owned.time, frames));
  }

  __device__ AttentionBlock(const DeviceAttention& op, const DeviceFrames& owned)
      : task(static_cast<int>(blockIdx.x / tiles_in(owned))),
        utterance(task / op.heads),
        head(task % op.heads),
        first(static_cast<int>(blockIdx.x % tiles_in(owned)) * frames),
        queries(static_cast<int>(op.queries.length(utterance))),
        keys(static_cast<int>(op.keys.length(utterance))) {}

  __device__ static unsigned tiles_in(const DeviceFrames& owned) {
    return (static_cast<unsigned>(owned.time) + frames - 1) / frames;
  }

  /// The number of keys that the query attends to, after any causal mask.
  __device__ int keys_seen(const DeviceAttention& op, int query) const {
    return op.causal && query + op.query_offset < keys ? query + op.query_offset + 1 : keys;
  }
  /// A block of queries must visit the keys from 0 up to this index.
  __device__ int end_of_keys(const DeviceAttention& op) const {
    return first < queries ? keys_seen(op, first + frames - 1) : 0;
  }
  /// A block of keys must visit the queries from this index on.
  __device__ int start_of_queries(const DeviceAttention& op) const {
    if (first >= keys) return queries;
    return op.causal && first > op.query_offset ? (first - op.query_offset) / frames * frames : 0;
  }

  int task;  // utterance * heads + head
  int utterance;
  int head;
  int first;
  int queries;
  int keys;
};

/// The cost of an attention kernel that does `matmuls` matrix multiplications, and moves `query_bytes` for
/// each query element and `key_bytes` for each key element.
inline Cost attention_cost(const Attention& op, Index matmuls, Index query_bytes, Index key_bytes) {
  Index pairs = 0;
  for (Index i = 0; i < op.queries.batch; ++i)
    pairs += Index{op.queries.host_lengths[i]} * op.keys.host_lengths[i];
  const Index width = op.heads * op.head_size;
  return {traffic_bytes(op.queries, width, {query_bytes, 4 * op.heads}) +
              traffic_bytes(op.keys, width, {key_bytes}),
          2 * matmuls * pairs * width};
}

void attend_in_f32(const Gpu& gpu, const AttentionForward& args);
void attend_in_f32(const Gpu& gpu, const AttentionBackward& args);

/// The tensor-core kernel's input layout: bf16 [batch, time, heads, head_size], with each head 16-byte
/// aligned.
struct PackedHeads {
  const __nv_bfloat16* data;
  int frame_stride;
  int head_stride;
};

/// An output whose heads are contiguous within a frame, and whose frames are `frame_stride` elements apart.
struct HeadResults {
  OutputView view;
  int frame_stride;
};

struct MmaOperands {
  PackedHeads queries;
  PackedHeads keys;  // with the first key subtracted from each
  PackedHeads values;
};

struct MmaGradients {
  PackedHeads y;
  PackedHeads dy;
  const float* log_sums;
  HeadResults dqueries;
  HeadResults dkeys;
  HeadResults dvalues;
};

constexpr Index widest_mma_head = 128;

/// The forward and backward passes on tensor cores. Both need `has_bf16_mma` and an even head size.
void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const MmaOperands& operands,
                            const HeadResults& y, float* log_sums);
void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const MmaOperands& operands,
                            const MmaGradients& gradients);

}  // namespace asr::kernels::cuda

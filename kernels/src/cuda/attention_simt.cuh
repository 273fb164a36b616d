#pragma once

// The parts that the f32 attention kernels are built from, with and without relative positions.

#include "cuda/attention.cuh"
#include "cuda/math.cuh"
#include "cuda/tiles.cuh"

namespace asr::kernels::cuda {

static_assert(tile_side == AttentionBlock::frames);

/// Locates one head of one utterance in an array with the layout of the queries or of the keys.
struct HeadLayout {
  __device__ HeadLayout(const DeviceAttention& op, const AttentionBlock& block, const DeviceFrames& frames)
      : length(static_cast<int>(frames.length(block.utterance))),
        size(op.head_size),
        width(op.heads * op.head_size),
        start((block.utterance * frames.time * width) + (Index{block.head} * size)) {}

  __device__ static int first_column() { return static_cast<int>(blockIdx.y) * tile_side; }

  __device__ Region of(const float* array) const { return {array + start, width, length, size}; }
  __device__ Region centred(const float* keys) const {
    return {keys + start, width, length, size, keys + start};
  }

  /// Calls `body(i, j, offset)` for this thread's elements of the block's result, in frames from `first` to
  /// `end`.
  template <class Body>
  __device__ void for_each_result(int first, Index end, Body body) const {
    for_each_held([&](int i, int j) {
      if (first + tile_row(i) < end && first_column() + tile_column(j) < size)
        body(i, j, start + (Index{first + tile_row(i)} * width) + first_column() + tile_column(j));
    });
  }

  __device__ void add_to(float* array, int first, const Tile& tile) const {
    if (array != nullptr)
      for_each_result(first, length, [&](int i, int j, Index at) { array[at] += tile[i][j]; });
  }

  int length;
  int size;
  int width;
  Index start;
};

/// The forward pass. `add_scores(first_key, scores)` may add to each tile's dot products.
template <class AddScores>
__device__ __forceinline__ void attend_to_tiles(const DeviceAttention& op, const AttentionBlock& block,
                                                const AttentionInputs& inputs, float* y, float* log_sums,
                                                AddScores add_scores) {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const HeadLayout queries(op, block, op.queries);
  const HeadLayout keys(op, block, op.keys);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  Tile results{};
  std::array<float, tile_share> largest{lowest, lowest, lowest, lowest};
  std::array<float, tile_share> sums{};  // the running softmax denominator, over this thread's keys
  for (int first_key = 0; first_key < block.end_of_keys(op); first_key += tile_side) {
    Tile weights = dots_of_rows(queries.of(inputs.queries).from(block.first, 0),
                                keys.centred(inputs.keys).from(first_key, 0));
    add_scores(first_key, weights);
#pragma unroll
    for (int i = 0; i < tile_share; ++i) {
      const int query = block.first + tile_row(i);
      float peak = largest[i];
#pragma unroll
      for (int j = 0; j < tile_share; ++j) {
        const int key = first_key + tile_column(j);
        weights[i][j] = key < block.keys_seen(op, query) ? weights[i][j] * op.scale : lowest;
        peak = fmaxf(peak, weights[i][j]);
      }
      peak = reduce_tile_row(peak, Max());
      const float shrink = expf(largest[i] - peak);
      largest[i] = peak;
      sums[i] *= shrink;
#pragma unroll
      for (int j = 0; j < tile_share; ++j) {
        const float weight = expf(weights[i][j] - peak);
        sums[i] += weight;
        results[i][j] *= shrink;
        weights[i][j] = dropout.apply(weight, query, first_key + tile_column(j));
      }
    }
    add_weighted_rows(weights, keys.of(inputs.values).from(first_key, HeadLayout::first_column()), results);
  }
#pragma unroll
  for (int i = 0; i < tile_share; ++i) {
    sums[i] = reduce_tile_row(sums[i], Sum());
    if (block.first + tile_row(i) < block.queries && HeadLayout::first_column() + tile_column(0) == 0)
      log_sums[(block.task * op.queries.time) + block.first + tile_row(i)] = largest[i] + logf(sums[i]);
  }
  queries.for_each_result(block.first, op.queries.time, [&](int i, int j, Index at) {
    y[at] = block.first + tile_row(i) < block.queries && block.keys > 0 ? results[i][j] / sums[i] : 0;
  });
}

inline Launch f32_launch(const Attention& op, const Frames& owned, const Cost& cost) {
  return {cost,
          {AttentionBlock::count(op, owned), blocks_for(op.head_size, tile_side)},
          {tile_threads, tile_threads},
          tile_shared_bytes};
}

/// Each query's dy . y, [batch, heads, time].
Tensor find_means(const Gpu& gpu, const AttentionBackward& args);

}  // namespace asr::kernels::cuda

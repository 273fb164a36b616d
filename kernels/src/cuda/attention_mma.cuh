#pragma once

// The parts that the tensor-core attention kernels are built from, with and without relative positions.

#include "cuda/attention.cuh"
#include "cuda/math.cuh"
#include "cuda/mma_tiles.cuh"

namespace asr::kernels::cuda {

static_assert(mma_tile_rows == AttentionBlock::frames);

constexpr float log2_of_e = std::numbers::log2e_v<float>;

/// The per-query values that the backward pass needs.
struct alignas(8) QueryStatistics {
  float log2_sum;  // the base-2 log-sum-exp; infinite in the padding, whose weights are then 0
  float mean;      // dy . y, the term that FlashAttention calls D
};

/// Maps a warp's score fragments to query-key pairs. Rows are the block's own frames; columns start at
/// `other`.
template <bool owns_keys>
struct Pairs {
  const DeviceAttention& op;
  const AttentionBlock& block;
  int other;

  __device__ int query(int j, int side, int i) const {
    return owns_keys ? other + fragment_column(j) + i : block.first + fragment_row(side);
  }
  __device__ int key(int j, int side, int i) const {
    return owns_keys ? block.first + fragment_row(side) : other + fragment_column(j) + i;
  }

  /// Sets the scores of masked keys to -infinity.
  template <int N>
  __device__ __forceinline__ void mask(Fragments<N>& scores) const {
    const int last_key = owns_keys ? block.first + mma_tile_rows - 1 : other + N - 1;
    if (last_key < block.keys_seen(op, owns_keys ? other : block.first)) return;
    for_each_fragment<N>([&](int j, int side, int i) {
      if (key(j, side, i) >= block.keys_seen(op, query(j, side, i))) scores[j][(2 * side) + i] = -INFINITY;
    });
  }

  /// Zeroes the elements that dropout drops. Whether the block owns queries or keys, a thread holds both keys
  /// that share a hash.
  template <int N>
  __device__ __forceinline__ void drop(const AttentionDropout& dropout, Fragments<N>& values) const {
    if (dropout.rate == 0) return;
    const auto threshold = static_cast<Word>(ceilf(dropout.rate * 0x1p24F)) << 8U;
    for_each_fragment<N>([&](int j, int side, int i) {
      if ((owns_keys ? side : j % 2) != 0) return;
      const Word hash = dropout.hash(query(j, side, i), key(j, side, i));
      if (hash < threshold) values[j][(2 * side) + i] = 0;
      if (hash * AttentionDropout::second_factor < threshold)
        values[owns_keys ? j : j | 1][(owns_keys ? 2 : 2 * side) + i] = 0;
    });
  }
};

__device__ inline GlobalRows rows_of(const DeviceAttention& op, const AttentionBlock& block,
                                     const PackedHeads& heads, const DeviceFrames& frames, int count) {
  const Index start =
      (block.utterance * frames.time * heads.frame_stride) + (Index{block.head} * heads.head_stride);
  return {heads.data + start, heads.frame_stride, count, op.head_size};
}

/// Writes the block's result rows, each times its factor, with zeros from frame `length` on.
template <int D>
__device__ __forceinline__ void write_rows(const DeviceAttention& op, const AttentionBlock& block,
                                           const DeviceFrames& frames, int length, Fragments<D>& sums,
                                           std::array<float, 2> factors, const HeadResults& results) {
  if (!results.view) return;
  const auto for_each_pair = [&](auto body) {
    for_each_fragment<D>([&](int j, int side, int i) {
      const int time = block.first + fragment_row(side);
      if (i != 0 || time >= frames.time || fragment_column(j) >= op.head_size) return;
      const Index row = (block.utterance * frames.time) + time;
      body(Place<2>{(row * results.frame_stride) + (Index{block.head} * op.head_size) + fragment_column(j)},
           sums[j][2 * side], sums[j][(2 * side) + 1]);
    });
  };
  for_each_fragment<D>([&](int j, int side, int i) {
    float& sum = sums[j][(2 * side) + i];
    sum = block.first + fragment_row(side) < length ? sum * factors[side] : 0;
  });
  // All loads come before any store, or each would wait for the store before it.
  if (results.view.accumulate) {
    for_each_pair([&](Place<2> at, float& first, float& second) {
      const Pack<2> earlier = at.load(InputView(results.view.data, results.view.type));
      first += earlier.lanes[0];
      second += earlier.lanes[1];
    });
  }
  for_each_pair([&](Place<2> at, float first, float second) {
    at.write({results.view.data, results.view.type, false}, {{first, second}});
  });
}

/// The online softmax of a thread's two queries, and their weighted sums of the values.
template <int D>
class OnlineSoftmax {
 public:
  /// Turns a tile's scores into weights relative to the running maximum, and rescales the sums so far to it.
  __device__ __forceinline__ void weigh(const DeviceAttention& op, Fragments<mma_tile_rows>& scores) {
    const float factor = op.scale * log2_of_e;
    std::array<float, 2> peaks{-INFINITY, -INFINITY};
    for_each_fragment<mma_tile_rows>(
        [&](int j, int side, int i) { peaks[side] = fmaxf(peaks[side], scores[j][(2 * side) + i]); });
    std::array<float, 2> shrinks{};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const float peak = fmaxf(largest_[side], reduce_fragment_row(peaks[side], Max()) * factor);
      shrinks[side] = ptx::exp2(largest_[side] - peak);
      largest_[side] = peak;
      sums_[side] *= shrinks[side];
    }
    for_each_fragment<D>([&](int j, int side, int i) { results_[j][(2 * side) + i] *= shrinks[side]; });
    for_each_fragment<mma_tile_rows>([&](int j, int side, int i) {
      float& weight = scores[j][(2 * side) + i];
      weight = ptx::exp2(fmaf(weight, factor, -largest_[side]));
      sums_[side] += weight;
    });
  }

  __device__ __forceinline__ void add(const Fragments<mma_tile_rows>& weights, SharedTile<D> values) {
    add_weighted<mma_tile_rows>(weights, values, 0, results_);
  }

  __device__ __forceinline__ void write(const DeviceAttention& op, const AttentionBlock& block,
                                        const HeadResults& y, float* log_sums) {
    std::array<float, 2> factors{};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const float sum = reduce_fragment_row(sums_[side], Sum());
      const int query = block.first + fragment_row(side);
      factors[side] = block.end_of_keys(op) > 0 ? ptx::reciprocal(sum * (1 - op.mask.rate)) : 0;
      if (query < block.queries && fragment_column(0) == 0)
        log_sums[(block.task * op.queries.time) + query] = (largest_[side] + log2f(sum)) / log2_of_e;
    }
    write_rows<D>(op, block, op.queries, block.queries, results_, factors, y);
  }

 private:
  Fragments<D> results_{};
  std::array<float, 2> largest_{-INFINITY, -INFINITY};  // the scaled running maximum
  std::array<float, 2> sums_{};                         // the running denominator, over this thread's keys
};

/// The statistics of a thread's two queries.
template <int D>
__device__ __forceinline__ std::array<QueryStatistics, 2> query_statistics(const DeviceAttention& op,
                                                                           const AttentionBlock& block,
                                                                           SharedTile<D> dy, SharedTile<D> y,
                                                                           const float* log_sums) {
  // Each query's dy . y is on the diagonal of dy y^T.
  const Fragments<mma_warp_rows> dots = dot_rows<mma_warp_rows>(dy, y, first_row_of_warp());
  std::array<QueryStatistics, 2> own{};
  for_each_fragment<mma_warp_rows>([&](int j, int side, int i) {
    if (first_row_of_warp() + fragment_column(j) + i == fragment_row(side))
      own[side].mean = dots[j][(2 * side) + i];
  });
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const int query = block.first + fragment_row(side);
    own[side] = {
        query < block.queries ? log_sums[(block.task * op.queries.time) + query] * log2_of_e : INFINITY,
        reduce_fragment_row(own[side].mean, Sum())};
  }
  return own;
}

template <class Body>
void with_padded_head_size(const Attention& op, const Body& body) {
  if (op.head_size <= 64) {
    body(std::integral_constant<int, 64>());
  } else {
    body(std::integral_constant<int, widest_mma_head>());
  }
}

}  // namespace asr::kernels::cuda

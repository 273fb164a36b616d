// Attention in tiles, with the softmax kept running as the keys go by. A block owns 64 frames and 64 columns
// of one head's result, so no sum is shared between blocks; a wider head takes several, which each find the
// scores.

#include "asr/kernels/attention.h"
#include "cuda/frames.cuh"
#include "cuda/math.cuh"
#include "cuda/tiles.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct DeviceAttention {
  DeviceAttention(const Attention& op)
      : frames(op.frames),
        heads(extent(op.heads)),
        head_size(extent(op.head_size)),
        tiles(extent(divide_up<Index>(op.frames.time, tile_side))),
        scale(1 / std::sqrt(static_cast<float>(op.head_size))),
        mask(op.mask),
        queries(op.queries),
        keys(op.keys),
        values(op.values) {}

  Launch launch(Index bytes, Index products) const {
    return {{frames.batch * frames.time * heads * head_size * bytes,
             2 * products * frames.batch * frames.time * frames.time * heads * head_size},
            {static_cast<unsigned>(extent(frames.batch * heads * tiles)), blocks_for(head_size, tile_side)},
            {tile_threads, tile_threads},
            tile_shared_bytes};
  }

  DeviceFrames frames;
  int heads;
  int head_size;
  int tiles;  // along time
  float scale;
  DropoutMask mask;
  const float* queries;
  const float* keys;
  const float* values;
};

// A block's share of the work.
struct Share {
  __device__ explicit Share(const DeviceAttention& op)
      : task(static_cast<int>(blockIdx.x) / op.tiles),
        utterance(task / op.heads),
        head(task % op.heads),
        first(static_cast<int>(blockIdx.x) % op.tiles * tile_side),
        column(static_cast<int>(blockIdx.y) * tile_side),
        length(static_cast<int>(op.frames.length(utterance))),
        size(op.head_size),
        width(op.heads * op.head_size),
        start((utterance * op.frames.time * width) + (Index{head} * size)) {}

  __device__ Region of(const float* array) const { return {array + start, width, length, size}; }
  __device__ Region centred(const float* keys) const {
    return {keys + start, width, length, size, keys + start};
  }

  // Calls `body(i, j, offset)` for this thread's elements of the block's result, in frames below `end`.
  template <class Body>
  __device__ void for_each_result(Index end, Body body) const {
    for_each_held([&](int i, int j) {
      if (first + tile_row(i) < end && column + tile_column(j) < size)
        body(i, j, start + (Index{first + tile_row(i)} * width) + column + tile_column(j));
    });
  }
  __device__ void add_to(float* array, const Tile& tile) const {
    if (array != nullptr) for_each_result(length, [&](int i, int j, Index at) { array[at] += tile[i][j]; });
  }
  __device__ float drop(const DeviceAttention& op, float weight, int query, int key) const {
    return FrameMask(op.mask, utterance, query).apply(weight, (static_cast<Word>(key) * op.heads) + head);
  }

  int task;  // utterance * heads + head
  int utterance;
  int head;
  int first;
  int column;
  int length;
  int size;
  int width;
  Index start;
};

__global__ void __launch_bounds__(block_size, 1)
    attend_kernel(DeviceAttention op, float* y, float* log_sums) {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const Share own(op);
  Tile results{};
  std::array<float, tile_share> largest{lowest, lowest, lowest, lowest};
  std::array<float, tile_share> sums{};  // of this thread's keys
  for (int key = 0; own.first < own.length && key < own.length; key += tile_side) {
    Tile weights = dots_of_rows(own.of(op.queries).from(own.first, 0), own.centred(op.keys).from(key, 0));
#pragma unroll
    for (int i = 0; i < tile_share; ++i) {
      float peak = largest[i];
      for (int j = 0; j < tile_share; ++j) {
        weights[i][j] = key + tile_column(j) < own.length ? weights[i][j] * op.scale : lowest;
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
        weights[i][j] = own.drop(op, weight, own.first + tile_row(i), key + tile_column(j));
      }
    }
    add_weighted_rows(weights, own.of(op.values).from(key, own.column), results);
  }

#pragma unroll
  for (int i = 0; i < tile_share; ++i) {
    sums[i] = reduce_tile_row(sums[i], Sum());
    if (own.first + tile_row(i) < own.length && own.column + tile_column(0) == 0)
      log_sums[(own.task * op.frames.time) + own.first + tile_row(i)] = largest[i] + logf(sums[i]);
  }
  own.for_each_result(op.frames.time, [&](int i, int j, Index at) {
    y[at] = own.first + tile_row(i) < own.length ? results[i][j] / sums[i] : 0;
  });
}

// Of each query: dy . y, the mean of its weights' gradients under those weights.
struct FindMeans {
  DeviceFrames frames;
  Index heads;
  Index head_size;
  const float* y;
  const float* dy;
  float* means;  // [batch, heads, time]

  __device__ void operator()(Place<1> at) const {
    const Index row = at.offset / heads;
    const Index utterance = frames.utterance_of(row);
    if (frames.time_of(row) >= frames.length(utterance)) return;
    float mean = 0;
    for (Index i = at.offset * head_size; i < (at.offset + 1) * head_size; ++i)
      mean = fmaf(dy[i], y[i], mean);
    means[(((utterance * heads) + (at.offset % heads)) * frames.time) + frames.time_of(row)] = mean;
  }
};

struct AttentionUpstream {
  const float* log_sums;
  const float* means;
  const float* dy;
};

// A block owns queries and adds to `dfactors`, their gradient; or it owns keys, and adds to theirs and the
// values'. With p the weights, a score's gradient is p * (dropout(dy . v) - dy . y).
template <bool owns_keys>
__global__ void __launch_bounds__(block_size, 1)
    attend_backward_kernel(DeviceAttention op, AttentionUpstream upstream, float* dfactors, float* dvalues) {
  const Share own(op);
  if (own.first >= own.length) return;
  const Region owned = owns_keys ? own.centred(op.keys) : own.of(op.queries);
  const Region partners = owns_keys ? own.of(op.queries) : own.centred(op.keys);
  Tile factor_sums{};
  Tile value_sums{};
  for (int other = 0; other < own.length; other += tile_side) {
    Tile weights = dots_of_rows(owned.from(own.first, 0), partners.from(other, 0));
    Tile slopes = dots_of_rows(own.of(owns_keys ? op.values : upstream.dy).from(own.first, 0),
                               own.of(owns_keys ? upstream.dy : op.values).from(other, 0));
    for_each_held([&](int i, int j) {
      const int query = owns_keys ? other + tile_column(j) : own.first + tile_row(i);
      const int key = owns_keys ? own.first + tile_row(i) : other + tile_column(j);
      const bool real = query < own.length && key < own.length;
      const Index at = (own.task * op.frames.time) + (real ? query : 0);
      const float weight = real ? expf(fmaf(weights[i][j], op.scale, -upstream.log_sums[at])) : 0;
      weights[i][j] = own.drop(op, weight, query, key);
      slopes[i][j] = ((weights[i][j] * slopes[i][j]) - (weight * upstream.means[at])) * op.scale;
    });
    add_weighted_rows(slopes, partners.from(other, own.column), factor_sums);
    if (owns_keys) add_weighted_rows(weights, own.of(upstream.dy).from(other, own.column), value_sums);
  }
  own.add_to(dfactors, factor_sums);
  if (owns_keys) own.add_to(dvalues, value_sums);
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const AttentionForward& args) {
  const cuda::DeviceAttention op(args.op);
  launch_kernel(gpu, cuda::attend_kernel, op.launch(16, 2), op, args.y, args.log_sums);
}

void run(cuda::Gpu& gpu, const AttentionBackward& args) {
  const cuda::DeviceAttention op(args.op);
  const Tensor means = gpu.scratch({op.frames.batch, op.heads, op.frames.time});
  for_each_index(gpu, means.elements(), {4 + (8 * op.head_size)},
                 cuda::FindMeans{op.frames, op.heads, op.head_size, args.y, args.dy, means.data()});
  const cuda::AttentionUpstream upstream{args.log_sums, means.data(), args.dy};
  if (args.dqueries != nullptr)
    launch_kernel(gpu, cuda::attend_backward_kernel<false>, op.launch(24, 3), op, upstream, args.dqueries,
                  args.dvalues);
  if (args.dkeys != nullptr || args.dvalues != nullptr)
    launch_kernel(gpu, cuda::attend_backward_kernel<true>, op.launch(32, 4), op, upstream, args.dkeys,
                  args.dvalues);
}

}  // namespace asr::kernels

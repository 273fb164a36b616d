// Attention in f32, without tensor cores, with an online softmax as in FlashAttention. A block owns 64 frames
// and 64 columns of one head's result; a wider head takes several blocks, which each recompute the scores.

#include "cuda/attention.cuh"
#include "cuda/math.cuh"
#include "cuda/tiles.cuh"

namespace asr::kernels::cuda {
namespace {

static_assert(tile_side == AttentionBlock::frames);

// Locates one head of one utterance in an array with the layout of the queries or of the keys.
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

  // Calls `body(i, j, offset)` for this thread's elements of the block's result, in frames from `first` to
  // `end`.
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

__global__ void __launch_bounds__(block_size, 1)
    attend_kernel(DeviceAttention op, AttentionInputs inputs, float* y, float* log_sums) {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  const AttentionBlock block(op, op.queries);
  const HeadLayout queries(op, block, op.queries);
  const HeadLayout keys(op, block, op.keys);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  Tile results{};
  std::array<float, tile_share> largest{lowest, lowest, lowest, lowest};
  std::array<float, tile_share> sums{};  // the running softmax denominator, over this thread's keys
  for (int first_key = 0; first_key < block.end_of_keys(op); first_key += tile_side) {
    Tile weights = dots_of_rows(queries.of(inputs.queries).from(block.first, 0),
                                keys.centred(inputs.keys).from(first_key, 0));
#pragma unroll
    for (int i = 0; i < tile_share; ++i) {
      const int query = block.first + tile_row(i);
      float peak = largest[i];
#pragma unroll
      for (int j = 0; j < tile_share; ++j) {
        const int key = first_key + tile_column(j);
        weights[i][j] = key < block.keys_seen(op, query)
                            ? (weights[i][j] + block.relative_score(op, query, key)) * op.scale
                            : lowest;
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

// Computes dy . y for each query, the term of the softmax's gradient that FlashAttention calls D.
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

struct AttentionGradients {
  const float* log_sums;
  const float* means;
  const float* dy;
  float* downed;     // the gradient of what the block owns: the queries or the keys
  float* dvalues;    // written only by blocks that own keys
  float* drelative;  // written only by blocks that own queries
};

// With p the weights, a score's gradient is p * (dropout(dy . v) - dy . y).
// NOLINTBEGIN(readability-function-cognitive-complexity): most of its conditions are on the template
// parameter
template <bool owns_keys>
__global__ void __launch_bounds__(block_size, 1)
    attend_backward_kernel(DeviceAttention op, AttentionInputs inputs, AttentionGradients gradients) {
  const AttentionBlock block(op, owns_keys ? op.keys : op.queries);
  const HeadLayout queries(op, block, op.queries);
  const HeadLayout keys(op, block, op.keys);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  const Region owned = owns_keys ? keys.centred(inputs.keys) : queries.of(inputs.queries);
  const Region partners = owns_keys ? queries.of(inputs.queries) : keys.centred(inputs.keys);
  const Region dy = queries.of(gradients.dy);
  const Region values = keys.of(inputs.values);
  Tile owned_sums{};
  Tile value_sums{};
  const int end = owns_keys ? block.queries : block.end_of_keys(op);
  for (int other = owns_keys ? block.start_of_queries(op) : 0; other < end; other += tile_side) {
    Tile weights = dots_of_rows(owned.from(block.first, 0), partners.from(other, 0));
    Tile slopes = dots_of_rows((owns_keys ? values : dy).from(block.first, 0),
                               (owns_keys ? dy : values).from(other, 0));
    for_each_held([&](int i, int j) {
      const int query = owns_keys ? other + tile_column(j) : block.first + tile_row(i);
      const int key = owns_keys ? block.first + tile_row(i) : other + tile_column(j);
      const bool real = query < block.queries && key < block.keys_seen(op, query);
      const Index at = (block.task * op.queries.time) + (real ? query : 0);
      const float score = weights[i][j] + block.relative_score(op, query, key);
      const float weight = real ? expf(fmaf(score, op.scale, -gradients.log_sums[at])) : 0;
      weights[i][j] = dropout.apply(weight, query, key);
      slopes[i][j] = ((weights[i][j] * slopes[i][j]) - (weight * gradients.means[at])) * op.scale;
      if (owns_keys || gradients.drelative == nullptr || blockIdx.y > 0) return;
      if (const Index offset = block.relative_offset(op, query, key); offset >= 0)
        gradients.drelative[offset] += slopes[i][j];
    });
    add_weighted_rows(slopes, partners.from(other, HeadLayout::first_column()), owned_sums);
    if (owns_keys) add_weighted_rows(weights, dy.from(other, HeadLayout::first_column()), value_sums);
  }
  (owns_keys ? keys : queries).add_to(gradients.downed, block.first, owned_sums);
  if (owns_keys) keys.add_to(gradients.dvalues, block.first, value_sums);
}

// NOLINTEND(readability-function-cognitive-complexity)

Launch f32_launch(const Attention& op, const Frames& owned, const Cost& cost) {
  return {cost,
          {AttentionBlock::count(op, owned), blocks_for(op.head_size, tile_side)},
          {tile_threads, tile_threads},
          tile_shared_bytes};
}

}  // namespace

void attend_in_f32(const Gpu& gpu, const AttentionForward& args) {
  const Attention& op = args.op;
  launch_kernel(gpu, attend_kernel, f32_launch(op, op.queries, attention_cost(op, 2, 8, 8)),
                DeviceAttention(op), args.inputs, args.y, args.log_sums);
}

void attend_in_f32(const Gpu& gpu, const AttentionBackward& args) {
  const Attention& op = args.op;
  const Tensor means = gpu.scratch({op.queries.batch, op.heads, op.queries.time});
  for_each_index(gpu, means.elements(), {4 + (8 * op.head_size)},
                 FindMeans{op.queries, op.heads, op.head_size, args.y, args.dy, means.data()});
  if (args.dqueries != nullptr || args.drelative != nullptr) {
    launch_kernel(
        gpu, attend_backward_kernel<false>, f32_launch(op, op.queries, attention_cost(op, 3, 16, 8)),
        DeviceAttention(op), args.inputs,
        AttentionGradients{args.log_sums, means.data(), args.dy, args.dqueries, nullptr, args.drelative});
  }
  if (args.dkeys != nullptr || args.dvalues != nullptr) {
    launch_kernel(
        gpu, attend_backward_kernel<true>, f32_launch(op, op.keys, attention_cost(op, 4, 8, 24)),
        DeviceAttention(op), args.inputs,
        AttentionGradients{args.log_sums, means.data(), args.dy, args.dkeys, args.dvalues, nullptr});
  }
}

}  // namespace asr::kernels::cuda

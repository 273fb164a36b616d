// Attention in f32, without tensor cores, with an online softmax as in FlashAttention. A block owns 64 frames
// and 64 columns of one head's result; a wider head takes several blocks, which each recompute the scores.

#include "cuda/attention_simt.cuh"

namespace asr::kernels::cuda {
namespace {

__global__ void __launch_bounds__(block_size, 1)
    attend_kernel(DeviceAttention op, AttentionInputs inputs, float* y, float* log_sums) {
  attend_to_tiles(op, AttentionBlock(op, op.queries), inputs, y, log_sums, [](int, Tile&) {});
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
  float* downed;   // the gradient of what the block owns: the queries or the keys
  float* dvalues;  // written only by blocks that own keys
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
      const float weight = real ? expf(fmaf(weights[i][j], op.scale, -gradients.log_sums[at])) : 0;
      weights[i][j] = dropout.apply(weight, query, key);
      slopes[i][j] = ((weights[i][j] * slopes[i][j]) - (weight * gradients.means[at])) * op.scale;
    });
    add_weighted_rows(slopes, partners.from(other, HeadLayout::first_column()), owned_sums);
    if (owns_keys) add_weighted_rows(weights, dy.from(other, HeadLayout::first_column()), value_sums);
  }
  (owns_keys ? keys : queries).add_to(gradients.downed, block.first, owned_sums);
  if (owns_keys) keys.add_to(gradients.dvalues, block.first, value_sums);
}

// NOLINTEND(readability-function-cognitive-complexity)

}  // namespace

void attend_in_f32(const Gpu& gpu, const AttentionForward& args) {
  const Attention& op = args.op;
  launch_kernel(gpu, attend_kernel, f32_launch(op, op.queries, attention_cost(op, 2, 8, 8)),
                DeviceAttention(op), args.inputs, args.y, args.log_sums);
}

Tensor find_means(const Gpu& gpu, const AttentionBackward& args) {
  const Attention& op = args.op;
  Tensor means = gpu.scratch({op.queries.batch, op.heads, op.queries.time});
  for_each_index(gpu, means.elements(), {4 + (8 * op.head_size)},
                 FindMeans{op.queries, op.heads, op.head_size, args.y, args.dy, means.data()});
  return means;
}

void attend_in_f32(const Gpu& gpu, const AttentionBackward& args) {
  const Attention& op = args.op;
  const Tensor means = find_means(gpu, args);
  if (args.dqueries != nullptr) {
    launch_kernel(gpu, attend_backward_kernel<false>,
                  f32_launch(op, op.queries, attention_cost(op, 3, 16, 8)), DeviceAttention(op), args.inputs,
                  AttentionGradients{args.log_sums, means.data(), args.dy, args.dqueries, nullptr});
  }
  if (args.dkeys != nullptr || args.dvalues != nullptr) {
    launch_kernel(gpu, attend_backward_kernel<true>, f32_launch(op, op.keys, attention_cost(op, 4, 8, 24)),
                  DeviceAttention(op), args.inputs,
                  AttentionGradients{args.log_sums, means.data(), args.dy, args.dkeys, args.dvalues});
  }
}

}  // namespace asr::kernels::cuda

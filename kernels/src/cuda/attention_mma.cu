// Attention on tensor cores, as in FlashAttention-2: an online softmax over tiles of 64 keys, and a backward
// pass that recomputes the attention weights. A block keeps its own tiles in shared memory, and streams the
// others through two buffers (stages), loading one while it multiplies the other. Heads are padded with zeros
// to D columns.

#include "cuda/attention_mma.cuh"

namespace asr::kernels::cuda {
namespace {

// Double buffering: calls `start(stage, frame)` to begin each tile's asynchronous copies, and `use(stage,
// frame)` once they have finished. The caller loads the first tile. One barrier both publishes a stage and
// frees the other.
template <class Start, class Use>
__device__ __forceinline__ void stream_tiles(int begin, int end, Start start, Use use) {
  for (int frame = begin, stage = 0; frame < end; frame += mma_tile_rows, stage ^= 1) {
    if (frame + mma_tile_rows < end) start(stage ^ 1, frame + mma_tile_rows);
    use(stage, frame);
    ptx::wait_for_copies();
    __syncthreads();
  }
}

// The forward pass. Shared memory holds double-buffered keys and values, then the queries.
template <int D>
__global__ void __launch_bounds__(mma_block_size, 2)
    attention_forward_mma(DeviceAttention op, MmaOperands operands, HeadResults y, float* log_sums) {
  const AttentionBlock block(op, op.queries);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  const int end = block.end_of_keys(op);
  const SharedTile<D> queries(4);
  const auto start = [&](int stage, int key) {
    SharedTile<D>(2 * stage).start_loading(rows_of(op, block, operands.keys, op.keys, end), key);
    SharedTile<D>((2 * stage) + 1).start_loading(rows_of(op, block, operands.values, op.keys, end), key);
  };
  queries.start_loading(rows_of(op, block, operands.queries, op.queries, block.queries), block.first);
  start(0, 0);
  ptx::wait_for_copies();
  __syncthreads();

  OnlineSoftmax<D> softmax;
  stream_tiles(0, end, start, [&](int stage, int key) {
    const Pairs<false> pairs{op, block, key};
    Fragments<mma_tile_rows> weights = dot_rows<mma_tile_rows>(queries, SharedTile<D>(2 * stage), 0);
    pairs.mask<mma_tile_rows>(weights);
    softmax.weigh(op, weights);
    pairs.drop<mma_tile_rows>(dropout, weights);
    softmax.add(weights, SharedTile<D>((2 * stage) + 1));
  });
  softmax.write(op, block, y, log_sums);
}

// The queries' gradient. With p the attention weights, a score's gradient is p * (dropout(dy . v) - dy . y).
// This kernel sums it over the keys, and writes the QueryStatistics for the key-gradient kernel. Shared
// memory holds double-buffered keys and values, the queries, and dy.
template <int D>
__global__ void __launch_bounds__(mma_block_size, 2)
    attention_query_gradients_mma(DeviceAttention op, MmaOperands operands, MmaGradients gradients,
                                  QueryStatistics* statistics) {
  constexpr int step = D > 64 ? 32 : mma_tile_rows;  // as many rows as fit in registers
  const AttentionBlock block(op, op.queries);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  const int end = block.end_of_keys(op);
  const SharedTile<D> queries(4);
  const SharedTile<D> dy(5);
  const SharedTile<D> y(2);  // borrows the second buffer until that is needed
  const auto start = [&](int stage, int key) {
    SharedTile<D>(2 * stage).start_loading(rows_of(op, block, operands.keys, op.keys, end), key);
    SharedTile<D>((2 * stage) + 1).start_loading(rows_of(op, block, operands.values, op.keys, end), key);
  };
  queries.start_loading(rows_of(op, block, operands.queries, op.queries, block.queries), block.first);
  dy.start_loading(rows_of(op, block, gradients.dy, op.queries, block.queries), block.first);
  y.start_loading(rows_of(op, block, gradients.y, op.queries, block.queries), block.first);
  start(0, 0);
  ptx::wait_for_copies();
  __syncthreads();

  const std::array<QueryStatistics, 2> own = query_statistics(op, block, dy, y, gradients.log_sums);
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    if (fragment_column(0) == 0)
      statistics[(Index{blockIdx.x} * mma_tile_rows) + fragment_row(side)] = own[side];
  }
  __syncthreads();  // all threads must finish reading y before it is overwritten

  const float factor = op.scale * log2_of_e;
  const float kept_scale = ptx::reciprocal(1 - dropout.rate);
  Fragments<D> sums{};
  stream_tiles(0, end, start, [&](int stage, int key) {
#pragma unroll 1
    for (int first = 0; first < mma_tile_rows; first += step) {
      const Pairs<false> pairs{op, block, key + first};
      Fragments<step> scores = dot_rows<step>(queries, SharedTile<D>(2 * stage), first);
      Fragments<step> slopes = dot_rows<step>(dy, SharedTile<D>((2 * stage) + 1), first);
      pairs.mask<step>(scores);
      pairs.drop<step>(dropout, slopes);
      for_each_fragment<step>([&](int j, int side, int i) {
        float& slope = slopes[j][(2 * side) + i];
        slope = ptx::exp2(fmaf(scores[j][(2 * side) + i], factor, -own[side].log2_sum)) *
                fmaf(slope, kept_scale, -own[side].mean);
      });
      add_weighted<step>(slopes, SharedTile<D>(2 * stage), first, sums);
    }
  });
  write_rows<D>(op, block, op.queries, block.queries, sums, {op.scale, op.scale}, gradients.dqueries);
}

// The keys' and values' gradients, summed over the queries. Shared memory holds double-buffered queries and
// dy, the keys, the values, and double-buffered statistics.
template <int D>
__global__ void __launch_bounds__(mma_block_size, 2)
    attention_key_gradients_mma(DeviceAttention op, MmaOperands operands, MmaGradients gradients,
                                const QueryStatistics* statistics) {
  constexpr int step = D > 64 ? 16 : mma_tile_rows;
  const AttentionBlock block(op, op.keys);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  const int begin = block.start_of_queries(op);
  const SharedTile<D> keys(4);
  const SharedTile<D> values(5);
  const auto staged = [](int stage) {
    return reinterpret_cast<QueryStatistics*>(SharedTile<D>(6).chunk(0, 0)) + (Index{stage} * mma_tile_rows);
  };
  const auto start = [&](int stage, int query) {
    SharedTile<D>(2 * stage).start_loading(rows_of(op, block, operands.queries, op.queries, block.queries),
                                           query);
    SharedTile<D>((2 * stage) + 1)
        .start_loading(rows_of(op, block, gradients.dy, op.queries, block.queries), query);
    const Index first = (Index{block.task} * AttentionBlock::tiles_in(op.queries) * mma_tile_rows) + query;
    const Index pair = Index{threadIdx.x} * 2;
    if (pair < mma_tile_rows) ptx::copy_async(staged(stage) + pair, statistics + first + pair, 16);
  };
  keys.start_loading(rows_of(op, block, operands.keys, op.keys, block.keys), block.first);
  values.start_loading(rows_of(op, block, operands.values, op.keys, block.keys), block.first);
  if (begin < block.queries) start(0, begin);
  ptx::wait_for_copies();
  __syncthreads();

  const float factor = op.scale * log2_of_e;
  const float kept_scale = ptx::reciprocal(1 - dropout.rate);
  Fragments<D> key_sums{};
  Fragments<D> value_sums{};
  stream_tiles(begin, block.queries, start, [&](int stage, int query) {
#pragma unroll 1
    for (int first = 0; first < mma_tile_rows; first += step) {
      const Pairs<true> pairs{op, block, query + first};
      const QueryStatistics* of_queries = staged(stage) + first;
      Fragments<step> weights = dot_rows<step>(keys, SharedTile<D>(2 * stage), first);
      pairs.mask<step>(weights);
      for_each_fragment<step>([&](int j, int side, int i) {
        float& weight = weights[j][(2 * side) + i];
        weight = ptx::exp2(fmaf(weight, factor, -of_queries[fragment_column(j) + i].log2_sum));
      });
      Fragments<step> kept = weights;
      pairs.drop<step>(dropout, kept);
      add_weighted<step>(kept, SharedTile<D>((2 * stage) + 1), first, value_sums);
      Fragments<step> slopes = dot_rows<step>(values, SharedTile<D>((2 * stage) + 1), first);
      for_each_fragment<step>([&](int j, int side, int i) {
        const int at = (2 * side) + i;
        slopes[j][at] = (kept[j][at] * kept_scale * slopes[j][at]) -
                        (weights[j][at] * of_queries[fragment_column(j) + i].mean);
      });
      add_weighted<step>(slopes, SharedTile<D>(2 * stage), first, key_sums);
    }
  });
  write_rows<D>(op, block, op.keys, block.keys, key_sums, {op.scale, op.scale}, gradients.dkeys);
  write_rows<D>(op, block, op.keys, block.keys, value_sums, {kept_scale, kept_scale}, gradients.dvalues);
}

Cost mma_cost(const Attention& op, Index matmuls, Index query_bytes, Index key_bytes, Index more_bytes = 0) {
  const Cost cost = attention_cost(op, matmuls, query_bytes, key_bytes);
  return {cost.bytes + more_bytes, cost.flops, true};
}

// Checks that this build has real tensor-core kernels. A build for sm_75 alone also runs on later GPUs, from
// its PTX, but there these kernels only trap.
struct MmaSupport {
  MmaSupport() {
    cudaFuncAttributes attributes{};
    require_cuda(cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(attention_forward_mma<64>)),
                 "load the attention kernel");
    is_compiled = attributes.ptxVersion >= 80;
  }

  bool is_compiled;
};

}  // namespace

bool has_bf16_mma(Gpu& gpu) {
  return gpu.precision() == Precision::bf16 && gpu.cache<MmaSupport>().is_compiled;
}

void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const MmaOperands& operands,
                            const HeadResults& y, float* log_sums) {
  with_padded_head_size(op, [&]<int D>(std::integral_constant<int, D>) {
    const Launch launch{mma_cost(op, 2, 2 + bytes_of(y.view), 4), AttentionBlock::count(op, op.queries),
                        mma_block_size, std::size_t{5} * SharedTile<D>::bytes};
    launch_kernel(gpu, attention_forward_mma<D>, launch, DeviceAttention(op), operands, y, log_sums);
  });
}

void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const MmaOperands& operands,
                            const MmaGradients& gradients) {
  const unsigned query_blocks = AttentionBlock::count(op, op.queries);
  const Tensor storage = gpu.scratch({query_blocks, mma_tile_rows, 2});
  auto* const statistics = static_cast<QueryStatistics*>(storage.raw());
  const auto statistics_bytes = static_cast<Index>(storage.bytes());
  with_padded_head_size(op, [&]<int D>(std::integral_constant<int, D>) {
    constexpr std::size_t tiles = std::size_t{6} * SharedTile<D>::bytes;
    launch_kernel(gpu, attention_query_gradients_mma<D>,
                  {mma_cost(op, 3, 6 + bytes_of(gradients.dqueries.view), 4, statistics_bytes), query_blocks,
                   mma_block_size, tiles},
                  DeviceAttention(op), operands, gradients, statistics);
    if (!gradients.dkeys.view && !gradients.dvalues.view) return;
    launch_kernel(
        gpu, attention_key_gradients_mma<D>,
        {mma_cost(op, 4, 4, 4 + bytes_of(gradients.dkeys.view, gradients.dvalues.view), statistics_bytes / 2),
         AttentionBlock::count(op, op.keys), mma_block_size,
         tiles + (sizeof(QueryStatistics) * 2 * mma_tile_rows)},
        DeviceAttention(op), operands, gradients, statistics);
  });
}

}  // namespace asr::kernels::cuda

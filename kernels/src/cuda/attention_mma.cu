// Attention on tensor cores, as in FlashAttention-2: an online softmax over tiles of 64 keys, and a backward
// pass that recomputes the attention weights. A block keeps its own tiles in shared memory, and streams the
// others through two buffers (stages), loading one while it multiplies the other. Heads are padded with zeros
// to D columns.

#include "cuda/attention.cuh"
#include "cuda/math.cuh"
#include "cuda/mma_tiles.cuh"

namespace asr::kernels::cuda {
namespace {

static_assert(mma_tile_rows == AttentionBlock::frames);

constexpr float log2_of_e = std::numbers::log2e_v<float>;

// The per-query values that the backward pass needs.
struct alignas(8) QueryStatistics {
  float log2_sum;  // the base-2 log-sum-exp; infinite in the padding, whose weights are then 0
  float mean;      // dy . y, the term that FlashAttention calls D
};

// Maps a warp's score fragments to query-key pairs. Rows are the block's own frames; columns start at
// `other`.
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

  // Adds the relative-position scores to the dot products, and sets the scores of masked keys to -infinity.
  template <int N>
  __device__ __forceinline__ void complete(Fragments<N>& scores) const {
    if (op.relative.values != nullptr) {
      for_each_fragment<N>([&](int j, int side, int i) {
        scores[j][(2 * side) + i] += block.relative_score(op, query(j, side, i), key(j, side, i));
      });
    }
    const int last_key = owns_keys ? block.first + mma_tile_rows - 1 : other + N - 1;
    if (last_key < block.keys_seen(op, owns_keys ? other : block.first)) return;
    for_each_fragment<N>([&](int j, int side, int i) {
      if (key(j, side, i) >= block.keys_seen(op, query(j, side, i))) scores[j][(2 * side) + i] = -INFINITY;
    });
  }

  // Adds the scores' gradients to those of the relative-position scores. Loads are issued eight at a time,
  // ahead of their stores; more would spill registers.
  template <int N>
  __device__ __forceinline__ void add_to_relative(Fragments<N> slopes, float* drelative) const {
#pragma unroll
    for (int first = 0; first < N / 8; first += 2) {
      const auto for_each_relative = [&](auto body) {
        for_each_fragment<16>([&](int j, int side, int i) {
          const Index offset = block.relative_offset(op, query(first + j, side, i), key(first + j, side, i));
          if (offset >= 0) body(slopes[first + j][(2 * side) + i], drelative[offset]);
        });
      };
      for_each_relative([&](float& slope, float earlier) { slope = fmaf(slope, op.scale, earlier); });
      for_each_relative([](float sum, float& gradient) { gradient = sum; });
    }
  }

  // Zeroes the elements that dropout drops. Whether the block owns queries or keys, a thread holds both keys
  // that share a hash.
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

__device__ GlobalRows rows_of(const DeviceAttention& op, const AttentionBlock& block,
                              const PackedHeads& heads, const DeviceFrames& frames, int count) {
  const Index start =
      (block.utterance * frames.time * heads.frame_stride) + (Index{block.head} * heads.head_stride);
  return {heads.data + start, heads.frame_stride, count, op.head_size};
}

// Writes the block's result rows, each times its factor, with zeros from frame `length` on.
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

  const float factor = op.scale * log2_of_e;
  Fragments<D> results{};
  std::array<float, 2> largest{-INFINITY, -INFINITY};  // the online softmax's scaled running maximum
  std::array<float, 2> sums{};  // the running softmax denominator, over this thread's keys
  stream_tiles(0, end, start, [&](int stage, int key) {
    const Pairs<false> pairs{op, block, key};
    Fragments<mma_tile_rows> weights = dot_rows<mma_tile_rows>(queries, SharedTile<D>(2 * stage), 0);
    pairs.complete<mma_tile_rows>(weights);
    std::array<float, 2> peaks{-INFINITY, -INFINITY};
    for_each_fragment<mma_tile_rows>(
        [&](int j, int side, int i) { peaks[side] = fmaxf(peaks[side], weights[j][(2 * side) + i]); });
    std::array<float, 2> shrinks{};
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const float peak = fmaxf(largest[side], reduce_fragment_row(peaks[side], Max()) * factor);
      shrinks[side] = ptx::exp2(largest[side] - peak);
      largest[side] = peak;
      sums[side] *= shrinks[side];
    }
    for_each_fragment<D>([&](int j, int side, int i) { results[j][(2 * side) + i] *= shrinks[side]; });
    for_each_fragment<mma_tile_rows>([&](int j, int side, int i) {
      float& weight = weights[j][(2 * side) + i];
      weight = ptx::exp2(fmaf(weight, factor, -largest[side]));
      sums[side] += weight;
    });
    pairs.drop<mma_tile_rows>(dropout, weights);
    add_weighted<mma_tile_rows>(weights, SharedTile<D>((2 * stage) + 1), 0, results);
  });

  std::array<float, 2> factors{};
#pragma unroll
  for (int side = 0; side < 2; ++side) {
    const float sum = reduce_fragment_row(sums[side], Sum());
    const int query = block.first + fragment_row(side);
    factors[side] = end > 0 ? ptx::reciprocal(sum * (1 - dropout.rate)) : 0;
    if (query < block.queries && fragment_column(0) == 0)
      log_sums[(block.task * op.queries.time) + query] = (largest[side] + log2f(sum)) / log2_of_e;
  }
  write_rows<D>(op, block, op.queries, block.queries, results, factors, y);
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
    own[side] = {query < block.queries
                     ? gradients.log_sums[(block.task * op.queries.time) + query] * log2_of_e
                     : INFINITY,
                 reduce_fragment_row(own[side].mean, Sum())};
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
      pairs.complete<step>(scores);
      pairs.drop<step>(dropout, slopes);
      for_each_fragment<step>([&](int j, int side, int i) {
        float& slope = slopes[j][(2 * side) + i];
        slope = ptx::exp2(fmaf(scores[j][(2 * side) + i], factor, -own[side].log2_sum)) *
                fmaf(slope, kept_scale, -own[side].mean);
      });
      if (gradients.drelative != nullptr) pairs.add_to_relative<step>(slopes, gradients.drelative);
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
      pairs.complete<step>(weights);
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

template <class Body>
void with_padded_head_size(const Attention& op, const Body& body) {
  if (op.head_size <= 64) {
    body(std::integral_constant<int, 64>());
  } else {
    body(std::integral_constant<int, widest_mma_head>());
  }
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

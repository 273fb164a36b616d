// Relative-position attention on tensor cores; see attention_relative.cuh. The relative shift is done in
// registers, by shuffles among the four lanes that hold a row.

#include "cuda/attention_mma.cuh"
#include "cuda/attention_relative.cuh"

namespace asr::kernels::cuda {
namespace {

// A warp's 16 queries and a tile's 64 keys span 79 distances.
constexpr int warp_band = mma_tile_rows + mma_warp_rows;

// Two adjacent tiles as a ring buffer of 128 rows.
template <int D>
struct TileRing {
  SharedTile<D> first;

  __device__ char* chunk(int row, int index) const {
    return first.chunk(row & ((2 * mma_tile_rows) - 1), index);
  }
};

// The warp's rows of a tile, kept in registers.
template <int D>
class RegisterTile {
 public:
  __device__ __forceinline__ explicit RegisterTile(SharedTile<D> tile) {
#pragma unroll
    for (int k = 0; k < D / 16; ++k) operands_[k] = tile.left_operand(k);
  }

  __device__ __forceinline__ ptx::Registers left_operand(int k) const { return operands_[k]; }

 private:
  std::array<ptx::Registers, D / 16> operands_;
};

// The relative shift: element (r, c) of the result is element (r, c + 15 - r) of `band`. Of that shift, 8
// columns (one fragment) depend only on the side, and the other 0 to 7 only on the lane. So every register is
// named at compile time, and each lane picks, from two fragments, the element that another lane of its row
// needs.
__device__ __forceinline__ Fragments<mma_tile_rows> shift_rows(const Fragments<warp_band>& band) {
  const int place = lane_number() % 4;
  Fragments<mma_tile_rows> shifted;
  for_each_fragment<mma_tile_rows>([&](int j, int side, int i) {
    const int shift = i + 7 - (lane_number() / 4);
    const bool is_odd = shift % 2 != 0;
    const auto& left = band[j + 1 - side];
    const auto& right = band[j + 2 - side];
    const int even = 2 * side;
    const float of_left = is_odd ? +left[even + 1] : +left[even];
    const float of_right = is_odd ? +right[even + 1] : +right[even];
    const int source = (place + (shift / 2)) % 4;
    shifted[j][(2 * side) + i] = __shfl_xor_sync(~0U, place < shift / 2 ? of_right : of_left, place ^ source);
  });
  return shifted;
}

// Streams the keys, the values and the table past a block's queries. Six tiles fill the shared memory of the
// smallest GPUs, so none has a second buffer. Instead the keys load while the table is multiplied, and the
// values and the table while the keys are.
template <int D>
class RelativeTiles {
 public:
  static constexpr std::size_t bytes = std::size_t{6} * SharedTile<D>::bytes;

  __device__ static SharedTile<D> keys() { return SharedTile<D>(4); }
  __device__ static SharedTile<D> values() { return SharedTile<D>(5); }

  // Starts loading the queries and the first band of the table.
  __device__ __forceinline__ RelativeTiles(const DeviceAttention& op, const AttentionBlock& block,
                                           const RelativeMmaOperands& operands)
      : op_(op), block_(block), operands_(operands) {
    content_queries().start_loading(rows(operands.content.queries), block.first);
    position_queries().start_loading(rows(operands.position_queries), block.first);
    start_loading_table(0);
    start_loading_table(mma_tile_rows);
  }

  __device__ GlobalRows rows(const PackedHeads& heads) const {
    return rows_of(op_, block_, heads, op_.queries, block_.queries);
  }

  __device__ __forceinline__ void start_loading_keys(int key) const {
    if (key < block_.keys) keys().start_loading(rows(operands_.content.keys), key);
  }

  // For each tile of keys, calls `weigh(pairs, scores)`, and then `use(pairs, scores)` once the values have
  // arrived. The constructor's copies must have finished, and those of the first keys must have started.
  template <class Weigh, class Use>
  __device__ __forceinline__ void for_each_tile(Weigh weigh, Use use) const {
    for (int key = 0; key < block_.keys; key += mma_tile_rows) {
      const int band = key + mma_tile_rows - mma_warp_rows - first_row_of_warp();
      Fragments<mma_tile_rows> scores =
          shift_rows(dot_rows<warp_band>(position_queries(), TileRing<D>{SharedTile<D>(0)}, band));
      ptx::wait_for_copies();
      __syncthreads();  // publishes the keys, and frees the values and the first half of the band

      values().start_loading(rows(operands_.content.values), key);
      if (key + mma_tile_rows < block_.keys) start_loading_table(key + (2 * mma_tile_rows));
      const Fragments<mma_tile_rows> content = dot_rows<mma_tile_rows>(content_queries(), keys(), 0);
      for_each_fragment<mma_tile_rows>(
          [&](int j, int side, int i) { scores[j][(2 * side) + i] += content[j][(2 * side) + i]; });
      const Pairs<false> pairs{op_, block_, key};
      pairs.mask<mma_tile_rows>(scores);
      weigh(pairs, scores);
      ptx::wait_for_copies();
      __syncthreads();  // publishes the values and the table, and frees the keys

      start_loading_keys(key + mma_tile_rows);
      use(pairs, scores);
    }
  }

 private:
  __device__ static SharedTile<D> content_queries() { return SharedTile<D>(2); }
  __device__ static SharedTile<D> position_queries() { return SharedTile<D>(3); }

  // Row 0 of the ring is for the distance from the block's last query to the first key.
  __device__ __forceinline__ void start_loading_table(int ring_row) const {
    const int centre = static_cast<int>(op_.queries.time) - 1;
    const PackedHeads& table = operands_.table;
    const GlobalRows own{table.data + (Index{block_.head} * table.head_stride), table.frame_stride,
                         centre + block_.keys, op_.head_size};
    SharedTile<D>(ring_row / mma_tile_rows % 2)
        .start_loading(own, centre - (block_.first + mma_tile_rows - 1) + ring_row);
  }

  const DeviceAttention& op_;
  const AttentionBlock& block_;
  const RelativeMmaOperands& operands_;
};

template <int D>
__global__ void __launch_bounds__(mma_block_size, 2)
    relative_forward_mma(DeviceAttention op, RelativeMmaOperands operands, HeadResults y, float* log_sums) {
  const AttentionBlock block(op, op.queries);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  OnlineSoftmax<D> softmax;
  if (block.first < block.queries) {
    const RelativeTiles<D> tiles(op, block, operands);
    tiles.start_loading_keys(0);
    ptx::wait_for_copies();
    __syncthreads();
    tiles.for_each_tile(
        [&](const Pairs<false>& pairs, Fragments<mma_tile_rows>& scores) {
          softmax.weigh(op, scores);
          pairs.drop<mma_tile_rows>(dropout, scores);
        },
        [&](const Pairs<false>&, const Fragments<mma_tile_rows>& weights) {
          softmax.add(weights, RelativeTiles<D>::values());
        });
  }
  softmax.write(op, block, y, log_sums);
}

// Writes a chunk's ScoreGradients. With p the attention weights, a score's gradient is p * (dropout(dy . v) -
// dy . y).
template <int D>
__global__ void __launch_bounds__(mma_block_size, 2)
    relative_score_gradients_mma(DeviceAttention op, RelativeMmaOperands operands, RelativeMmaOutputs outputs,
                                 DeviceFrames owned, ScoreGradients gradients) {
  using Tiles = RelativeTiles<D>;
  AttentionBlock block(op, owned);
  block.first += gradients.chunk.first;
  if (block.first >= block.queries) return;
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  const Tiles tiles(op, block, operands);
  // dy and y borrow the buffers of the values and the keys.
  Tiles::values().start_loading(tiles.rows(outputs.dy), block.first);
  Tiles::keys().start_loading(tiles.rows(outputs.y), block.first);
  ptx::wait_for_copies();
  __syncthreads();
  const std::array<QueryStatistics, 2> own =
      query_statistics(op, block, Tiles::values(), Tiles::keys(), outputs.log_sums);
  const RegisterTile<D> dy(Tiles::values());
  __syncthreads();  // all threads must finish reading y before it is overwritten
  tiles.start_loading_keys(0);

  const float factor = op.scale * log2_of_e;
  const float kept_scale = ptx::reciprocal(1 - dropout.rate);
  tiles.for_each_tile(
      [&](const Pairs<false>&, Fragments<mma_tile_rows>& scores) {
        for_each_fragment<mma_tile_rows>([&](int j, int side, int i) {
          float& score = scores[j][(2 * side) + i];
          score = ptx::exp2(fmaf(score, factor, -own[side].log2_sum));
        });
      },
      [&](const Pairs<false>& pairs, const Fragments<mma_tile_rows>& weights) {
        Fragments<mma_tile_rows> kept = weights;
        pairs.drop<mma_tile_rows>(dropout, kept);
        Fragments<mma_tile_rows> slopes = dot_rows<mma_tile_rows>(dy, Tiles::values(), 0);
        for_each_fragment<mma_tile_rows>([&](int j, int side, int i) {
          const int at = (2 * side) + i;
          kept[j][at] *= kept_scale;
          slopes[j][at] = ((kept[j][at] * slopes[j][at]) - (weights[j][at] * own[side].mean)) * op.scale;
          if (i == 0 || pairs.query(j, side, 0) >= block.queries || pairs.key(j, side, 0) >= block.keys)
            return;
          const Index pair =
              gradients.chunk.offset(block.task, pairs.query(j, side, 0), pairs.key(j, side, 0)) / 2;
          static_cast<std::uint32_t*>(gradients.weights)[pair] = round_pair(kept[j][at - 1], kept[j][at]);
          static_cast<std::uint32_t*>(gradients.slopes)[pair] = round_pair(slopes[j][at - 1], slopes[j][at]);
        });
      });
}

// A PairProduct. The matrix goes straight from global memory into mma's left operand, one element at a time,
// since its skewed rows are not aligned. Those loads overlap the copy of the factor.
template <int D>
__global__ void __launch_bounds__(mma_block_size, 3)
    pair_product_mma(DeviceAttention op, PairProduct product, PackedHeads factor) {
  const AttentionBlock block = product.block(op);
  const SharedTile<D> tile(0);
  Fragments<D> sums{};
  const int end = std::min((block.utterance + 1) * product.group, static_cast<int>(op.queries.batch));
  for (int utterance = block.utterance * product.group; utterance < end; ++utterance) {
    const PairMatrix matrix(op, product, block, utterance);
    const Index first_row = product.inner == Axis::distances ? 0 : utterance * op.queries.time;
    const GlobalRows rows{
        factor.data + (first_row * factor.frame_stride) + (Index{block.head} * factor.head_stride),
        factor.frame_stride, matrix.end(), op.head_size};
    for (int inner = matrix.begin(); inner < matrix.end(); inner += mma_tile_rows) {
      tile.start_loading(rows, inner);
      Fragments<mma_tile_rows> weights;
      for_each_fragment<mma_tile_rows>([&](int j, int side, int i) {
        weights[j][(2 * side) + i] =
            matrix.at(static_cast<const __nv_bfloat16*>(product.pairs), block.first + fragment_row(side),
                      inner + fragment_column(j) + i);
      });
      ptx::wait_for_copies();
      __syncthreads();
      add_weighted<mma_tile_rows>(weights, tile, 0, sums);
      __syncthreads();  // all reads must finish before the tile is written again
    }
  }
  write_rows<D>(op, block, product.frames, static_cast<int>(product.frames.time), sums, {1, 1},
                product.results);
}

}  // namespace

void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const RelativeMmaOperands& operands,
                            const HeadResults& y, float* log_sums) {
  with_padded_head_size(op, [&]<int D>(std::integral_constant<int, D>) {
    const Launch launch{relative_forward_cost(op, 2, bytes_of(y.view)), AttentionBlock::count(op, op.queries),
                        mma_block_size, RelativeTiles<D>::bytes};
    launch_kernel(gpu, relative_forward_mma<D>, launch, DeviceAttention(op), operands, y, log_sums);
  });
}

void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const RelativeMmaOperands& operands,
                            const RelativeMmaOutputs& outputs, const RelativeResults& results) {
  const std::array factors{operands.content.keys, operands.table, operands.content.queries,
                           operands.position_queries, outputs.dy};  // in the order of `Factor`
  const auto find_score_gradients = [&](const ScoreGradients& gradients, const Cost& cost) {
    const Frames owned = gradients.chunk.frames(op);
    with_padded_head_size(op, [&]<int D>(std::integral_constant<int, D>) {
      launch_kernel(gpu, relative_score_gradients_mma<D>,
                    {cost, AttentionBlock::count(op, owned), mma_block_size, RelativeTiles<D>::bytes},
                    DeviceAttention(op), operands, outputs, DeviceFrames(owned), gradients);
    });
  };
  const auto multiply = [&](const PairProduct& product, Factor factor, const Cost& cost) {
    with_padded_head_size(op, [&]<int D>(std::integral_constant<int, D>) {
      launch_kernel(gpu, pair_product_mma<D>,
                    {cost, product.blocks(op), mma_block_size, SharedTile<D>::bytes}, DeviceAttention(op),
                    product, factors[static_cast<std::size_t>(factor)]);
    });
  };
  find_relative_gradients(gpu, op, {DType::bf16, find_score_gradients, multiply}, results);
}

}  // namespace asr::kernels::cuda

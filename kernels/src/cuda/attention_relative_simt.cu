// Relative-position attention in f32, without tensor cores; see attention_relative.cuh. The relative shift is
// done through shared memory.

#include "cuda/attention_relative.cuh"
#include "cuda/attention_simt.cuh"

namespace asr::kernels::cuda {
namespace {

struct RelativeInputs {
  AttentionInputs content;  // the queries include the content bias
  const float* position_queries;
  const float* table;
};

// The relative-position scores of a block's queries, for one tile of keys after another. The second half of
// one tile's band is the first half of the next one's, so each tile costs one product.
class ShiftedScores {
 public:
  __device__ __forceinline__ ShiftedScores(const DeviceAttention& op, const AttentionBlock& block,
                                           const RelativeInputs& inputs)
      : queries_(HeadLayout(op, block, op.queries).of(inputs.position_queries).from(block.first, 0)) {
    const int centre = static_cast<int>(op.queries.time) - 1;
    // The last block's band would start before the table, in rows that only queries beyond the end would use.
    const int start = std::max(centre - (block.first + tile_side - 1), 0);
    table_ = Region{inputs.table + (Index{block.head} * op.head_size), op.heads * op.head_size,
                    centre + block.keys, op.head_size}
                 .from(start, 0);
    offset_ = centre - block.first - start;
  }

  __device__ __forceinline__ void operator()(int first_key, Tile& scores) {
    if (first_key == 0) earlier_ = dots_of_rows(queries_, table_);
    const Tile later = dots_of_rows(queries_, table_.from(first_key + tile_side, 0));
    const auto band = [](int row, int column) -> float& {
      return shared_tile(column / tile_side)[(row * tile_pitch) + (column % tile_side)];
    };
    for_each_held([&](int i, int j) {
      band(tile_row(i), tile_column(j)) = earlier_[i][j];
      band(tile_row(i), tile_side + tile_column(j)) = later[i][j];
    });
    __syncthreads();
    for_each_held([&](int i, int j) {
      scores[i][j] += band(tile_row(i), std::max(offset_ + tile_column(j) - tile_row(i), 0));
    });
    __syncthreads();  // all reads must finish before the tiles are written again
    earlier_ = later;
  }

 private:
  Region queries_;
  Region table_{};
  int offset_ = 0;  // the band's column for a tile's first query and first key
  Tile earlier_{};
};

__global__ void __launch_bounds__(block_size, 1)
    relative_forward_kernel(DeviceAttention op, RelativeInputs inputs, float* y, float* log_sums) {
  const AttentionBlock block(op, op.queries);
  attend_to_tiles(op, block, inputs.content, y, log_sums, ShiftedScores(op, block, inputs));
}

struct RelativeOutputs {
  const float* dy;
  const float* log_sums;
  const float* means;
};

// Writes a chunk's ScoreGradients. With p the attention weights, a score's gradient is p * (dropout(dy . v) -
// dy . y).
__global__ void __launch_bounds__(block_size, 1)
    relative_score_gradients_kernel(DeviceAttention op, RelativeInputs inputs, RelativeOutputs outputs,
                                    DeviceFrames owned, ScoreGradients gradients) {
  AttentionBlock block(op, owned);
  block.first += gradients.chunk.first;
  const HeadLayout head(op, block, op.queries);
  const AttentionDropout dropout(op.mask, block.utterance, block.head);
  ShiftedScores add_position_scores(op, block, inputs);
  for (int first_key = 0; first_key < block.end_of_keys(op); first_key += tile_side) {
    Tile scores = dots_of_rows(head.of(inputs.content.queries).from(block.first, 0),
                               head.centred(inputs.content.keys).from(first_key, 0));
    add_position_scores(first_key, scores);
    const Tile dots = dots_of_rows(head.of(outputs.dy).from(block.first, 0),
                                   head.of(inputs.content.values).from(first_key, 0));
    for_each_held([&](int i, int j) {
      const int query = block.first + tile_row(i);
      const int key = first_key + tile_column(j);
      if (query >= block.queries || key >= block.keys) return;
      const Index row = (block.task * op.queries.time) + query;
      const float weight = expf(fmaf(scores[i][j], op.scale, -outputs.log_sums[row]));
      const float kept = dropout.apply(weight, query, key);
      const Index at = gradients.chunk.offset(block.task, query, key);
      static_cast<float*>(gradients.weights)[at] = kept;
      static_cast<float*>(gradients.slopes)[at] =
          ((kept * dots[i][j]) - (weight * outputs.means[row])) * op.scale;
    });
  }
}

__global__ void __launch_bounds__(block_size, 1)
    pair_product_kernel(DeviceAttention op, PairProduct product, const float* factor) {
  const AttentionBlock block = product.block(op);
  const int width = op.heads * op.head_size;
  Tile sums{};
  const int end = std::min((block.utterance + 1) * product.group, static_cast<int>(op.queries.batch));
  for (int utterance = block.utterance * product.group; utterance < end; ++utterance) {
    const PairMatrix matrix(op, product, block, utterance);
    const Index first_row = product.inner == Axis::distances ? 0 : utterance * op.queries.time;
    const float* start = factor + (first_row * width) + (Index{block.head} * op.head_size);
    // The keys are centred, as in the scores.
    const Region rows{start, width, matrix.end(), op.head_size,
                      product.inner == Axis::keys ? start : nullptr};
    for (int inner = matrix.begin(); inner < matrix.end(); inner += tile_side) {
      Tile weights;
      for_each_held([&](int i, int j) {
        weights[i][j] = matrix.at(static_cast<const float*>(product.pairs), block.first + tile_row(i),
                                  inner + tile_column(j));
      });
      add_weighted_rows(weights, rows.from(inner, HeadLayout::first_column()), sums);
    }
  }
  for_each_held([&](int i, int j) {
    const int time = block.first + tile_row(i);
    const int column = HeadLayout::first_column() + tile_column(j);
    if (time >= product.frames.time || column >= op.head_size) return;
    const Index row = (block.utterance * product.frames.time) + time;
    Place<1>{(row * product.results.frame_stride) + (Index{block.head} * op.head_size) + column}.write(
        product.results.view, {{sums[i][j]}});
  });
}

struct AddQueryBiases {
  const float* queries;
  RelativePositions relative;
  float* content_queries;
  float* position_queries;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    frame.for_each([&](auto at) {
      const Pack<N> query = at.load(queries);
      at.store(content_queries, query + at.column.load(relative.content_bias));
      at.store(position_queries, query + at.column.load(relative.position_bias));
    });
  }
};

// The inputs, with a copy of the queries for each of the two biases.
class BiasedInputs {
 public:
  BiasedInputs(const Gpu& gpu, const Attention& op, const AttentionInputs& inputs)
      : content_(gpu.scratch({op.queries.batch, op.queries.time, op.heads * op.head_size})),
        position_(gpu.scratch(content_.shape())),
        inputs_{{content_.data(), inputs.keys, inputs.values}, position_.data(), op.relative.table} {
    const Index width = op.heads * op.head_size;
    for_each_frame(gpu, op.queries, width, nullptr, {12, 0, 8 * width},
                   {{inputs.queries, op.relative.content_bias, op.relative.position_bias}, {}},
                   AddQueryBiases{inputs.queries, op.relative, content_.data(), position_.data()});
  }

  const RelativeInputs& get() const { return inputs_; }

 private:
  Tensor content_;
  Tensor position_;
  RelativeInputs inputs_;
};

}  // namespace

void attend_relative_in_f32(const Gpu& gpu, const AttentionForward& args) {
  const Attention& op = args.op;
  const BiasedInputs inputs(gpu, op, args.inputs);
  launch_kernel(gpu, relative_forward_kernel, f32_launch(op, op.queries, relative_forward_cost(op, 4, 4)),
                DeviceAttention(op), inputs.get(), args.y, args.log_sums);
}

void attend_relative_in_f32(const Gpu& gpu, const AttentionBackward& args) {
  const Attention& op = args.op;
  const BiasedInputs biased(gpu, op, args.inputs);
  const RelativeInputs& inputs = biased.get();
  const Tensor means = find_means(gpu, args);
  const std::array factors{inputs.content.keys, inputs.table, inputs.content.queries, inputs.position_queries,
                           args.dy};  // in the order of `Factor`
  const auto find_score_gradients = [&](const ScoreGradients& gradients, const Cost& cost) {
    const Frames owned = gradients.chunk.frames(op);
    Launch launch = f32_launch(op, owned, cost);
    launch.grid.y = 1;  // its results do not have the head's columns
    launch_kernel(gpu, relative_score_gradients_kernel, launch, DeviceAttention(op), inputs,
                  RelativeOutputs{args.dy, args.log_sums, means.data()}, DeviceFrames(owned), gradients);
  };
  const auto multiply = [&](const PairProduct& product, Factor factor, const Cost& cost) {
    launch_kernel(gpu, pair_product_kernel, f32_launch(op, {product.owned.batch, product.owned.time}, cost),
                  DeviceAttention(op), product, factors[static_cast<std::size_t>(factor)]);
  };
  find_relative_gradients(gpu, op, {DType::f32, find_score_gradients, multiply}, relative_results(args));
}

}  // namespace asr::kernels::cuda

// The order of the launches in relative-position attention's backward pass, and their costs.

#include "cuda/attention_relative.cuh"

#include "cuda/column_sums.cuh"

namespace asr::kernels::cuda {
namespace {

constexpr Index chunk_queries = Index{4} * AttentionBlock::frames;
// The table's gradient is split among about this many thread blocks, four for each SM of a large GPU.
constexpr Index table_blocks = 528;

// The unpadded work in one chunk of queries, for one head.
struct ChunkSize {
  ChunkSize(const Attention& op, Index first, Index count) {
    for (Index i = 0; i < op.queries.batch; ++i) {
      const Index length = op.queries.host_lengths[i];
      const Index own = std::min(length - first, count);
      if (own <= 0) continue;
      queries += own;
      keys += length;
      pairs += own * length;
      distances = std::max(distances, own + length - 1);
    }
  }

  Index along(Axis axis) const {
    if (axis == Axis::distances) return distances;
    return axis == Axis::queries ? queries : keys;
  }

  Index queries = 0;
  Index keys = 0;
  Index distances = 0;
  Index pairs = 0;
};

// Adds the queries' gradient through the keys to that through the table, and returns both: their column sums
// are the two biases' gradients.
struct JoinQueryGradients {
  HeadResults content;
  InputView position;
  HeadResults dqueries;

  template <int N>
  __device__ std::array<Pack<N>, 2> operator()(const Frame<N>& frame, FramePlace<N> at) const {
    const auto in = [&](const HeadResults& array) {
      return Place<N>{(frame.row * array.frame_stride) + at.column.offset};
    };
    const std::array parts{in(content).load(InputView(content.view.data, content.view.type)),
                           at.load(position)};
    if (dqueries.view) in(dqueries).write(dqueries.view, parts[0] + parts[1]);
    return parts;
  }
};

// The same results, but added to unless this is the first chunk.
HeadResults after_earlier_chunks(HeadResults results, const QueryChunk& chunk) {
  results.view.accumulate = results.view.accumulate || chunk.first > 0;
  return results;
}

}  // namespace

Cost relative_forward_cost(const Attention& op, Index input_bytes, Index output_bytes) {
  const Cost cost = attention_cost(op, 3, (2 * input_bytes) + output_bytes, 2 * input_bytes);
  const Index table = ChunkSize(op, 0, op.queries.time).distances * op.heads * op.head_size;
  return {cost.bytes + (table * input_bytes), cost.flops, input_bytes == 2};
}

void find_relative_gradients(const Gpu& gpu, const Attention& op, const RelativeKernels& kernels,
                             const RelativeResults& results) {
  const Index batch = op.queries.batch;
  const Index time = op.queries.time;
  if (batch * time == 0) return;
  const Index width = op.heads * op.head_size;
  const auto element = static_cast<Index>(size_of(kernels.type));
  const bool on_tensor_cores = kernels.type == DType::bf16;
  const auto dense = [&](const Tensor& array) { return HeadResults{array, extent(width)}; };

  const int pitch = extent(round_up<Index>(time, 16));
  extent((chunk_queries + AttentionBlock::frames) * pitch);  // PairMatrix computes its offsets in 32 bits
  const Shape matrix{batch * op.heads, std::min(time, chunk_queries), pitch};
  const Tensor weights = gpu.scratch(matrix, kernels.type);
  const Tensor slopes = gpu.scratch(matrix, kernels.type);

  // The gradient through the keys goes straight to its destination if it may overwrite that.
  const bool overwrites = results.dqueries.view && !results.dqueries.view.accumulate;
  const Tensor through_keys = overwrites ? Tensor() : gpu.scratch({batch, time, width}, kernels.type);
  const HeadResults content = overwrites ? results.dqueries : dense(through_keys);
  const Tensor through_table = gpu.scratch({batch, time, width}, kernels.type);

  const Index distances = RelativePositions::rows(time);
  const auto group =
      divide_up<Index>(batch, divide_up<Index>(table_blocks, AttentionBlock::count(op, {1, distances})));
  const Frames groups{divide_up(batch, group), distances};
  const Tensor partial_tables =
      results.drelative.dtable != nullptr ? gpu.scratch({groups.batch, distances, width}) : Tensor();

  for (Index first = 0; first < time; first += chunk_queries) {
    const QueryChunk chunk{extent(first), extent(std::min(chunk_queries, time - first)), pitch};
    const ChunkSize size(op, chunk.first, chunk.queries);
    const Index matrix_bytes = size.pairs * op.heads * element;
    const Index flops = 2 * size.pairs * width;
    // The tensor-core kernel reads y to find dy . y; the other is given that.
    const Index rows_read = ((on_tensor_cores ? 4 : 3) * size.queries) + (2 * size.keys) + size.distances;
    kernels.find_score_gradients({chunk, weights.raw(), slopes.raw()},
                                 {(2 * matrix_bytes) + (rows_read * width * element) +
                                      ((on_tensor_cores ? 4 : 8) * size.queries * op.heads),
                                  3 * flops, on_tensor_cores});

    const auto multiply = [&](const Tensor& pairs, Axis rows, Axis inner, Factor factor,
                              const HeadResults& to) {
      if (!to.view) return;
      const Frames frames = rows == Axis::distances ? groups : Frames{batch, time};
      const Frames owned = rows == Axis::queries ? chunk.frames(op) : frames;
      const Index row_bytes = (size.along(inner) * element) + (owned.batch * owned.time * bytes_of(to.view));
      kernels.multiply(
          {chunk, pairs.raw(), rows, inner, extent(rows == Axis::distances ? group : 1), owned, frames, to},
          factor, {matrix_bytes + (row_bytes * width), flops, on_tensor_cores});
    };
    multiply(weights, Axis::keys, Axis::queries, Factor::dy, after_earlier_chunks(results.dvalues, chunk));
    multiply(slopes, Axis::keys, Axis::queries, Factor::content_queries,
             after_earlier_chunks(results.dkeys, chunk));
    multiply(slopes, Axis::queries, Axis::keys, Factor::keys, content);
    multiply(slopes, Axis::queries, Axis::distances, Factor::table, dense(through_table));
    multiply(slopes, Axis::distances, Axis::queries, Factor::position_queries,
             after_earlier_chunks(dense(partial_tables), chunk));
  }

  const Index table = distances * width;
  submit_sums(gpu, {{partial_tables, 0, groups.batch, table, table, results.drelative.dtable}}, nullptr);
  const ColumnSums<2> sums{
      {results.drelative.dcontent_bias, results.drelative.dposition_bias}, width, results.pending};
  const Tensor partial =
      sum_columns<4, 2>(gpu, op.queries, width, {}, {(2 * element) + bytes_of(results.dqueries.view)},
                        {{results.dqueries.view.data}, {results.dqueries.frame_stride}},
                        JoinQueryGradients{content, through_table, results.dqueries}, sums.wanted());
  if (sums.wanted()) sums.submit(gpu, partial);
}

}  // namespace asr::kernels::cuda

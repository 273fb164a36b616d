#pragma once

// Attention with Transformer-XL's relative positions, in f32 and on tensor cores.
//
// A tile of 64 queries and 64 keys spans 127 distances. Its queries are multiplied by that band of the table,
// and each query reads its scores from its own offset in the product: the "relative shift".
//
// The backward pass takes a chunk of queries at a time, which keeps its memory linear in the length. One
// kernel recomputes the chunk's attention weights, and stores them with the scores' gradients. Each of the
// five gradients is then one of those two matrices times an input. The table's is summed over groups of
// utterances, and then over the groups, in a fixed order.

#include "asr/core/function_ref.h"
#include "asr/kernels/pending_sums.h"
#include "cuda/attention.cuh"

namespace asr::kernels::cuda {

/// The layout of a matrix with an element for each key of each query in a chunk: [batch, heads, queries,
/// pitch]. Only the elements of unpadded queries and keys are written and read.
struct QueryChunk {
  int first;
  int queries;
  int pitch;  // a multiple of 16

  /// The chunk's queries as the frames that a launch's thread blocks own.
  Frames frames(const Attention& op) const { return {op.queries.batch, queries}; }

  __device__ Index offset(Index task, int query, int key) const {
    return (((task * queries) + query - first) * pitch) + key;
  }
};

/// The two matrices of a chunk, in f32 or bf16.
struct ScoreGradients {
  QueryChunk chunk;
  void* weights;  // the attention weights, after dropout
  void* slopes;   // the gradients of the unscaled scores
};

enum class Axis : std::uint8_t { queries, keys, distances };
/// The inputs that a chunk's matrices are multiplied by. Both kinds of queries include their bias.
enum class Factor : std::uint8_t { keys, table, content_queries, position_queries, dy };

/// results[rows, head_size] = pairs[rows, inner] factor[inner, head_size], for each head. One of the two axes
/// is the chunk's queries. The other is the keys, or the table's rows, which skews the matrix.
struct PairProduct {
  QueryChunk chunk;
  const void* pairs;
  Axis rows;
  Axis inner;
  int group;            // the number of utterances whose products are summed in each result
  DeviceFrames owned;   // the results' rows that this launch writes
  DeviceFrames frames;  // the results' batch and time
  HeadResults results;

  unsigned blocks(const Attention& op) const { return AttentionBlock::count(op, {owned.batch, owned.time}); }

  /// The launch's thread block. Its `utterance` is the index of its group.
  __device__ AttentionBlock block(const DeviceAttention& op) const {
    AttentionBlock own(op, owned);
    if (rows == Axis::queries) own.first += chunk.first;
    return own;
  }
};

/// One utterance's part of a PairProduct, for one thread block's 64 rows.
class PairMatrix {
 public:
  __device__ PairMatrix(const DeviceAttention& op, const PairProduct& product, const AttentionBlock& block,
                        int utterance)
      : start_(product.chunk.offset((Index{utterance} * op.heads) + block.head, product.chunk.first, 0)),
        chunk_(product.chunk),
        length_(static_cast<int>(op.queries.length(utterance))),
        queries_(std::clamp(length_ - chunk_.first, 0, chunk_.queries)),
        centre_(static_cast<int>(op.queries.time) - 1),
        is_transposed_(product.inner == Axis::queries),
        is_skewed_(product.rows == Axis::distances || product.inner == Axis::distances) {
    const int last = block.first + AttentionBlock::frames - 1;
    begin_ = is_transposed_ ? chunk_.first : 0;
    end_ = is_transposed_ ? chunk_.first + queries_ : length_;
    if (is_skewed_) {  // key = row + inner - centre must be in [0, length)
      begin_ = std::max(begin_, centre_ - last);
      const int limit = centre_ + length_ - block.first;
      end_ = is_transposed_ ? std::min(end_, limit) : limit;
    }
    if (product.rows != Axis::distances && block.first >= length_) end_ = 0;
  }

  /// The range of the inner axis outside which the block's rows are all zeros.
  __device__ int begin() const { return begin_; }
  __device__ int end() const { return end_; }

  template <class T>
  __device__ float at(const T* pairs, int row, int inner) const {
    const int query = (is_transposed_ ? inner : row) - chunk_.first;
    const int column = is_transposed_ ? row : inner;
    const int key = is_skewed_ ? row + inner - centre_ : column;
    // A negative index is large when unsigned.
    const bool is_real = static_cast<unsigned>(query) < static_cast<unsigned>(queries_) &&
                         static_cast<unsigned>(key) < static_cast<unsigned>(length_);
    const int offset = (query * chunk_.pitch) + key;
    return is_real ? static_cast<float>((pairs + start_)[offset]) : 0;
  }

 private:
  Index start_;
  QueryChunk chunk_;
  int length_;
  int queries_;  // the chunk's unpadded queries
  int centre_;   // the table's row for a distance of 0
  bool is_transposed_;
  bool is_skewed_;
  int begin_;
  int end_;
};

/// The two kernels of the backward pass, for one number format. Each is given the cost to declare.
struct RelativeKernels {
  DType type;
  FunctionRef<void(const ScoreGradients&, const Cost&)> find_score_gradients;
  FunctionRef<void(const PairProduct&, Factor, const Cost&)> multiply;
};

struct RelativeResults {
  HeadResults dqueries;
  HeadResults dkeys;
  HeadResults dvalues;
  RelativeGradients drelative;
  PendingSums* pending = nullptr;  // for the two biases' gradients
};

inline RelativeResults relative_results(const AttentionBackward& args) {
  const auto adding_to = [&](float* gradient) {
    return HeadResults{OutputView::adding_to(gradient), extent(args.op.heads * args.op.head_size)};
  };
  return {adding_to(args.dqueries), adding_to(args.dkeys), adding_to(args.dvalues), args.drelative};
}

/// The backward pass, with either pair of kernels.
void find_relative_gradients(const Gpu& gpu, const Attention& op, const RelativeKernels& kernels,
                             const RelativeResults& results);

/// The cost of the forward pass, whose inputs and outputs have elements of these sizes.
Cost relative_forward_cost(const Attention& op, Index input_bytes, Index output_bytes);

void attend_relative_in_f32(const Gpu& gpu, const AttentionForward& args);
void attend_relative_in_f32(const Gpu& gpu, const AttentionBackward& args);

struct RelativeMmaOperands {
  MmaOperands content;  // the queries include the content bias
  PackedHeads position_queries;
  PackedHeads table;
};

struct RelativeMmaOutputs {
  PackedHeads y;
  PackedHeads dy;
  const float* log_sums;
};

void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const RelativeMmaOperands& operands,
                            const HeadResults& y, float* log_sums);
void attend_on_tensor_cores(const Gpu& gpu, const Attention& op, const RelativeMmaOperands& operands,
                            const RelativeMmaOutputs& outputs, const RelativeResults& results);

}  // namespace asr::kernels::cuda

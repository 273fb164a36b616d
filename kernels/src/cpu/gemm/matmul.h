#pragma once

// CPU matrix multiplication (GEMM) for sizes that change with every batch. It uses our own kernels with AVX2
// or later, and otherwise splits the work into the few shapes for which oneDNN has generated code.

#include <initializer_list>

#include "cpu/gemm/operands.h"
#include "cpu/gemm/panel_gemm.h"

namespace asr::kernels::cpu {

/// Where the result of a matrix multiplication goes, and what is added to it: a bias, its old contents, or
/// nothing.
struct Output {
  float* data;
  const Index* offsets = nullptr;  ///< Each row's offset from `data`; null if the rows are contiguous.
  const float* bias = nullptr;
  bool accumulate = false;
};

/// c [count, b.columns] = rows [first, first + count) of a, times b. The `upcoming` memory may be prefetched
/// meanwhile.
void multiply(Team& team, const Operand& a, Index first, Index count, const Packed& b, const Output& c,
              std::initializer_list<Bytes> upcoming = {});

/// The same on our own kernel, even where the library's is faster, since that generates code for each shape.
/// Call it only if the matmul type is bf16.
void multiply_any_shape(Team& team, const Operand& a, Index first, Index count, const Packed& b,
                        const Output& c);

struct WeightGradient {
  const Operand& x;
  float* dweights;  // [dy.columns, x.columns]; null to skip this gradient
};
/// dweights += dy^T x, for each weight matrix whose output was summed into y.
void add_weight_gradients(Team& team, const Operand& dy, std::initializer_list<WeightGradient> gradients);

/// How many rows to reduce over in one weight-gradient GEMM. The parts are equal in size, since each costs a
/// pass over the whole gradient.
Index summed_rows(Index rows);

/// A multiplication of a multiple of this many rows, up to `tile_rows`, takes a single library call.
constexpr Index row_step = 16;

/// Weights up to this size stay in a core's private (L2) cache.
constexpr std::size_t cacheable_bytes = std::size_t{2} << 20U;

/// Rows per GEMM tile: enough to amortise reading the weights, and few enough to stay in cache between being
/// copied and being multiplied.
constexpr Index tile_rows = 128;

/// Distributes rows over the threads in tiles of at most `tile_rows`. With few rows, all threads work on each
/// tile together instead.
void for_each_tile(Team& team, Index rows, FunctionRef<void(Team& member, Index first, Index count)> body);

}  // namespace asr::kernels::cpu

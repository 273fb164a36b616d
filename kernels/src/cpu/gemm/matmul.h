#pragma once

// Matrix products whose sizes change with every batch: our own from AVX2 on, and otherwise cut into the few
// shapes that oneDNN has generated.

#include <initializer_list>

#include "cpu/gemm/operands.h"
#include "cpu/gemm/panel_gemm.h"

namespace asr::kernels::cpu {

/// Where a product's rows go, and what is added to them: a bias, what they held, or nothing.
struct Output {
  float* data;
  const Index* offsets = nullptr;  ///< Of each row from `data`; null if they are dense.
  const float* bias = nullptr;
  bool accumulate = false;
};

/// c [count, b.columns] = rows [first, first + count) of a, times b. Memory that is `upcoming` may be fetched
/// into the cache meanwhile.
void multiply(Team& team, const Operand& a, Index first, Index count, const Packed& b, const Output& c,
              std::initializer_list<Bytes> upcoming = {});

struct WeightGradient {
  const Operand& x;
  float* dweights;  // [dy.columns, x.columns], or null
};
/// dweights += dy^T x, for each of the products that were summed into y.
void add_weight_gradients(Team& team, const Operand& dy, std::initializer_list<WeightGradient> gradients);

/// How many of these rows to sum over at once: equal parts, since each costs a pass over the weights'
/// gradient.
Index summed_rows(Index rows);

/// A product of a multiple of this many rows, up to a tile, is one call.
constexpr Index row_step = 16;

/// Weights up to this size stay in a core's own cache.
constexpr std::size_t cacheable_bytes = std::size_t{2} << 20U;

/// Enough rows to hide the reading of the weights, and few enough to stay in cache from staging to product.
constexpr Index tile_rows = 128;

/// Shares rows out in tiles of at most `tile_rows`. With few rows, the whole team takes each tile instead.
void for_each_tile(Team& team, Index rows, FunctionRef<void(Team& member, Index first, Index count)> body);

}  // namespace asr::kernels::cpu

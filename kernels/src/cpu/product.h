#pragma once

// Matrix products whose sizes change with every batch, cut into the few shapes that oneDNN has generated.

#include <initializer_list>

#include "cpu/operands.h"

namespace asr::kernels::cpu {

/// c [count, b.columns] = rows [first, first + count) of a, times b; or c += that.
void multiply(Team& team, const Operand& a, Index first, Index count, const Packed& b, float* c);
void multiply_add(Team& team, const Operand& a, Index first, Index count, const Packed& b, float* c);

struct WeightGradient {
  const Operand& x;
  float* dweights;  // [dy.columns, x.columns], or null
};
/// dweights += dy^T x, for each of the products that were summed into y.
void add_weight_gradients(Team& team, const Operand& dy, std::initializer_list<WeightGradient> products);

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

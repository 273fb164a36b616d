#pragma once

// Matrix products whose row counts change with every batch, cut into the few shapes that oneDNN has
// generated.

#include "cpu/team.h"

namespace asr::kernels::cpu {

/// Activations [rows, columns], staged in the products' operand type.
class Operand {
 public:
  Operand() = default;
  Operand(const Team& team, Index rows, Index columns);

  /// With zero rows added, to a multiple of 32.
  Index padded_rows() const { return data_.dim(0); }
  Index columns() const { return columns_; }
  void* row(Index index) const { return static_cast<std::byte*>(data_.raw()) + (index * row_bytes_); }
  void store(Index index, const float* values) const;

 private:
  Tensor data_;
  Index columns_ = 0;
  Index row_bytes_ = 0;
};

/// Weights as the right operand [depth, columns], in oneDNN's layout.
struct PackedWeights {
  Tensor data;
  Index depth = 0;
  Index columns = 0;
};

/// From weights [outputs, inputs], for the forward pass: inputs to outputs.
PackedWeights pack_forward(Team& team, const float* weights, Index outputs, Index inputs);
/// From the same, for the backward pass: outputs to inputs.
PackedWeights pack_backward(Team& team, const float* weights, Index outputs, Index inputs);

/// c [count, b.columns] = rows [first, first + count) of a, times b; or c += that.
void multiply(Team& team, const Operand& a, Index first, Index count, const PackedWeights& b, float* c);
void multiply_add(Team& team, const Operand& a, Index first, Index count, const PackedWeights& b, float* c);

/// dweights [dy.columns, x.columns] += dy^T x.
void add_weight_gradient(Team& team, const Operand& dy, const Operand& x, float* dweights);

/// Enough rows to hide the reading of the weights, and few enough to stay in cache from staging to product.
constexpr Index tile_rows = 128;

/// Shares rows out in tiles of at most `tile_rows`. With few rows, the whole team takes each tile instead.
void for_each_tile(Team& team, Index rows, FunctionRef<void(Team& member, Index first, Index count)> body);

}  // namespace asr::kernels::cpu

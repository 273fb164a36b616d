#pragma once

// The two sides of a matrix product, in the products' operand type.

#include <cstddef>

#include "asr/kernels/weight_view.h"
#include "cpu/team.h"

namespace asr::kernels::cpu {

/// A dense matrix, usually of activations.
class Operand {
 public:
  Operand() = default;
  /// Zero rows are added, to a multiple of 32, so that few depths arise when the rows are summed over.
  Operand(const Team& team, Index rows, Index columns);

  Index padded_rows() const { return data_.dim(0); }
  Index columns() const { return columns_; }
  std::byte* row(Index index) const { return static_cast<std::byte*>(data_.raw()) + (index * row_bytes_); }
  void store(Index index, const float* values) const { store(index, 0, columns_, values); }
  /// These two write `count` columns of a row.
  void store(Index index, Index column, Index count, const float* values) const;
  void clear(Index index, Index column, Index count) const;
  void load(Index index, float* values) const;

 private:
  Tensor data_;
  Index columns_ = 0;
  Index row_bytes_ = 0;
};

/// A rectangle of an Operand. Its rows start and end on multiples of 32.
struct Block {
  Index first_row;
  Index rows;
  Index first_column;
  Index columns;
};

/// A right operand [depth, columns], in a PanelLayout.
struct Packed {
  Tensor words;
  Index depth = 0;
  Index columns = 0;
};

/// From weights [outputs, inputs], for the forward pass: inputs to outputs.
Packed pack_forward(Team& team, const float* weights, Index outputs, Index inputs,
                    PreparedForms* kept = nullptr);
/// From the same, for the backward pass: outputs to inputs.
Packed pack_backward(Team& team, const float* weights, Index outputs, Index inputs);
/// Gives a row of floats wherever it lies, or null for zeros.
using RowSource = FunctionRef<const float*(Index row)>;
Packed pack_rows(Team& team, Index count, Index columns, RowSource row_at);
Packed pack_rows(Team& team, const Operand& matrix, Index first, Index count);

Operand transpose(const Team& team, const Operand& matrix, const Block& block);

}  // namespace asr::kernels::cpu

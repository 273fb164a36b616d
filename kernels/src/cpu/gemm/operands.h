#pragma once

// The left and right operands of a matrix multiplication, stored in the context's matmul type (f32 or bf16).
// A processor without bf16 instructions rounds them to bf16 all the same, but keeps them as f32.

#include <cstddef>

#include "asr/kernels/weight_view.h"
#include "cpu/int8/matrix.h"
#include "cpu/team.h"

namespace asr::kernels::cpu {

/// A contiguous, row-major GEMM operand, usually of activations.
class Operand {
 public:
  Operand() = default;
  /// Pads with zero rows to a multiple of 32, so that weight gradients, which sum over the rows, need few
  /// distinct GEMM shapes.
  Operand(const Team& team, Index rows, Index columns);
  /// A read-only view of f32 values, with no padding.
  static Operand borrow(const float* values, Index rows, Index columns);

  Index padded_rows() const { return data_.dim(0); }
  Index columns() const { return columns_; }
  std::byte* row(Index index) const { return static_cast<std::byte*>(data_.raw()) + (index * row_bytes_); }
  void store(Index index, const float* values) const { store(index, 0, columns_, values); }
  /// `store` and `clear` write `count` columns of one row, from `column` on.
  void store(Index index, Index column, Index count, const float* values) const;
  void clear(Index index, Index column, Index count) const;
  void load(Index index, float* values) const;

 private:
  Tensor data_;
  Index columns_ = 0;
  Index row_bytes_ = 0;
  bool rounds_ = false;
};

/// A submatrix of an Operand. Its rows start and end on multiples of 32.
struct Block {
  Index first_row;
  Index rows;
  Index first_column;
  Index columns;
};

/// A right operand [depth, columns], packed in a PanelLayout or else in int8.
struct Packed {
  Tensor words;
  Index depth = 0;
  Index columns = 0;
  Int8Matrix int8;
};

/// Packs weights [outputs, inputs] for the forward pass, y = x W^T. They may be f32, f16 or bf16.
Packed pack_forward(Team& team, InputView weights, Index outputs, Index inputs,
                    PreparedForms* kept = nullptr);
/// Packs the same for the backward pass, dx = dy W. For some columns of a wider matrix, `stride` is its
/// width.
Packed pack_backward(Team& team, InputView weights, Index outputs, Index inputs, Index stride = 0);
/// Returns the address of a row to pack, or null for a row of zeros.
using RowSource = FunctionRef<const float*(Index row)>;
Packed pack_rows(Team& team, Index count, Index columns, RowSource row_at);
Packed pack_rows(Team& team, const Operand& matrix, Index first, Index count);

Operand transpose(const Team& team, const Operand& matrix, const Block& block);

}  // namespace asr::kernels::cpu

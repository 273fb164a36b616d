#include "cpu/product.h"

#include <algorithm>
#include <cstring>

#include "asr/core/units.h"
#include "cpu/onednn.h"
#include "cpu/rows.h"

namespace asr::kernels::cpu {
namespace {

constexpr Index row_step = 16;

PackedWeights pack(Team& team, const float* weights, Index depth, Index columns, bool transposed) {
  const OneDnn::Packing packing{depth, columns, transposed, team.size()};
  const auto words = static_cast<Index>(divide_up(team.onednn().packed_bytes(packing), sizeof(float)));
  PackedWeights packed{team.scratch({words}), depth, columns};
  team.onednn().pack(packing, weights, packed.data.raw());
  return packed;
}

// Whole tiles, then a multiple of `row_step`, then the rest: at most 23 shapes for one weight matrix.
void multiply_in_pieces(Team& team, OneDnn::Form form, const Operand& a, Index first, Index count,
                        const PackedWeights& b, float* c) {
  for (Index done = 0; done < count;) {
    const Index left = count - done;
    const Index rows = left < row_step ? left : std::min(tile_rows, left / row_step * row_step);
    team.onednn().multiply({form, rows, b.depth, b.columns, team.size()}, a.row(first + done), b.data.raw(),
                           c + (done * b.columns));
    done += rows;
  }
}

}  // namespace

Operand::Operand(const Team& team, Index rows, Index columns)
    : data_(team.scratch({round_up<Index>(rows, 32), columns}, team.product_type())),
      columns_(columns),
      row_bytes_(columns * static_cast<Index>(size_of(team.product_type()))) {
  std::memset(row(rows), 0, (padded_rows() - rows) * row_bytes_);
}

void Operand::store(Index index, const float* values) const {
  if (data_.dtype() == DType::bf16) {
    round_row(values, columns_, static_cast<BFloat16*>(row(index)));
  } else {
    std::memcpy(row(index), values, row_bytes_);
  }
}

PackedWeights pack_forward(Team& team, const float* weights, Index outputs, Index inputs) {
  return pack(team, weights, inputs, outputs, true);
}

PackedWeights pack_backward(Team& team, const float* weights, Index outputs, Index inputs) {
  return pack(team, weights, outputs, inputs, false);
}

void multiply(Team& team, const Operand& a, Index first, Index count, const PackedWeights& b, float* c) {
  multiply_in_pieces(team, OneDnn::Form::assign, a, first, count, b, c);
}

void multiply_add(Team& team, const Operand& a, Index first, Index count, const PackedWeights& b, float* c) {
  multiply_in_pieces(team, OneDnn::Form::add, a, first, count, b, c);
}

void add_weight_gradient(Team& team, const Operand& dy, const Operand& x, float* dweights) {
  constexpr Index deepest = 256;
  for (Index first = 0; first < x.padded_rows(); first += deepest) {
    const Index depth = std::min(deepest, x.padded_rows() - first);
    team.onednn().multiply({OneDnn::Form::add_transposed, dy.columns(), depth, x.columns(), team.size()},
                           dy.row(first), x.row(first), dweights);
  }
}

void for_each_tile(Team& team, Index rows, FunctionRef<void(Team&, Index, Index)> body) {
  team.split(divide_up(rows, row_step), 2, [&](Team& member, Index begin, Index end) {
    const Index last = std::min(rows, end * row_step);
    for (Index first = begin * row_step; first < last; first += tile_rows) {
      body(member, first, std::min(tile_rows, last - first));
    }
  });
}

}  // namespace asr::kernels::cpu

#include "cpu/low_rank.h"

#include <algorithm>

#include "asr/core/units.h"
#include "cpu/gemm/matmul.h"
#include "cpu/rows.h"

namespace asr::kernels::cpu {
namespace {

// Is given a tile's first row among the staged ones, its number of rows, and its f32 product.
using TileVisitor =
    FunctionRef<void(Team& member, const AdaptedRows&, Index first, Index count, const float* product)>;

// The schedule is static, so that sums by thread are deterministic.
AdaptedRows stage_and_project(Team& team, std::span<const Index> rows, const float* values,
                              const Packed& right, TileVisitor visit) {
  constexpr Index tile = 96;
  const Index total = std::ssize(rows);
  AdaptedRows staged{{team, total, right.depth}, {team, total, right.columns}};
  team.split(divide_up<Index>(total, 32), 1, [&](Team& member, Index begin, Index end) {
    const Tensor product = member.scratch({tile, right.columns});
    for (Index first = 32 * begin; first < 32 * end; first += tile) {
      const Index count = std::min({tile, (32 * end) - first, total - first});
      for (Index i = first; i < first + count; ++i) staged.wide.store(i, values + (rows[i] * right.depth));
      multiply(member, staged.wide, first, count, right, {product.data()});
      for (Index i = 0; i < count; ++i)
        staged.projected.store(first + i, product.data() + (i * right.columns));
      visit(member, staged, first, count, product.data());
    }
  });
  return staged;
}

}  // namespace

AdaptedRows project_inputs(Team& team, std::span<const Index> rows, const LinearForward& args) {
  const Index rank = args.adapter.rank;
  auto* const projected = static_cast<float*>(args.adapter.projected);
  return stage_and_project(team, rows, args.x.f32(),
                           pack_forward(team, args.adapter.down.values, rank, args.shape.inputs),
                           [&](Team&, const AdaptedRows&, Index first, Index count, const float* product) {
                             for (Index i = 0; i < count; ++i)
                               std::copy_n(product + (i * rank), rank, projected + (rows[first + i] * rank));
                           });
}

AdaptedRows project_gradients(Team& team, std::span<const Index> rows, const LinearBackward& args) {
  const Index rank = args.adapter.rank;
  const Index inputs = args.shape.inputs;
  const Index outputs = args.shape.outputs;
  const auto* const saved = static_cast<const float*>(args.adapter.projected);
  // Each thread's sums. Those for `up` are transposed, so that the wide matrix is the right operand in both.
  const Tensor ddown = team.zeros({team.size(), rank, inputs});
  const Tensor dup = team.zeros({team.size(), rank, outputs});
  const auto add_gradients = [&](Team& member, const AdaptedRows& dy, Index first, Index count,
                                 const float*) {
    const auto depth = round_up<Index>(count, 32);
    const Packed x = pack_rows(member, depth, inputs, [&](Index i) {
      return i < count ? args.x.f32() + (rows[first + i] * inputs) : nullptr;
    });
    multiply(member, transpose(member, dy.projected, {first, depth, 0, rank}), 0, rank, x,
             {.data = ddown.data() + (member.rank() * rank * inputs), .accumulate = true});
    const Operand projected(member, count, rank);
    for (Index i = 0; i < count; ++i) projected.store(i, saved + (rows[first + i] * rank));
    multiply(member, transpose(member, projected, {0, depth, 0, rank}), 0, rank,
             pack_rows(member, dy.wide, first, depth),
             {.data = dup.data() + (member.rank() * rank * outputs), .accumulate = true});
  };
  AdaptedRows staged = stage_and_project(
      team, rows, args.dy.f32(), pack_backward(team, args.adapter.up.values, outputs, rank), add_gradients);
  add_partial_sums(ddown.data(), team.size(), rank * inputs, rank * inputs, args.ddown);
  add_partial_sums(dup.data() + (rank * outputs), team.size() - 1, rank * outputs, rank * outputs,
                   dup.data());
  const Tensor total = team.scratch({outputs, rank});
  transpose_words({dup.data(), outputs}, rank, outputs, {total.data(), rank});
  add_rows(args.dup, total.data(), outputs * rank, args.dup);
  return staged;
}

}  // namespace asr::kernels::cpu

#include "cpu/product.h"

#include <algorithm>
#include <vector>

#include "asr/core/units.h"
#include "cpu/multiplier.h"

namespace asr::kernels::cpu {
namespace {

constexpr Index row_step = 16;

// Whole tiles, then a multiple of `row_step`, then the rest: at most 23 shapes for one right operand.
void multiply_in_pieces(Team& team, const Operand& a, Index first, Index count, const Packed& b, float* c,
                        bool accumulate) {
  for (Index done = 0; done < count;) {
    const Index left = count - done;
    const Index rows = left < row_step ? left : std::min(tile_rows, left / row_step * row_step);
    team.multiplier().multiply({rows, b.depth, b.columns, accumulate, team.size()}, a.row(first + done),
                               b.words.raw(), c + (done * b.columns));
    done += rows;
  }
}

}  // namespace

void multiply(Team& team, const Operand& a, Index first, Index count, const Packed& b, float* c) {
  multiply_in_pieces(team, a, first, count, b, c, false);
}

void multiply_add(Team& team, const Operand& a, Index first, Index count, const Packed& b, float* c) {
  multiply_in_pieces(team, a, first, count, b, c, true);
}

// oneDNN can transpose and pack for itself, but then runs a quarter slower, and on one thread.
void add_weight_gradients(Team& team, const Operand& dy, std::initializer_list<WeightGradient> products) {
  constexpr Index deepest = 512;
  const Index chunks = divide_up(dy.padded_rows(), deepest);
  const auto depth_of = [&](Index chunk) { return std::min(deepest, dy.padded_rows() - (chunk * deepest)); };
  std::vector<Packed> packed;  // by chunk, then product
  std::vector<float*> targets;
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    for (const WeightGradient& product : products) {
      if (product.dweights == nullptr) continue;
      packed.push_back(pack_rows(team, product.x, chunk * deepest, depth_of(chunk)));
      if (chunk == 0) targets.push_back(product.dweights);
    }
  }
  if (targets.empty()) return;

  for_each_tile(team, dy.columns(), [&](Team& member, Index output, Index outputs) {
    auto x = packed.begin();
    for (Index chunk = 0; chunk < chunks; ++chunk) {
      const Operand transposed = transpose(member, dy, {chunk * deepest, depth_of(chunk), output, outputs});
      for (float* dweights : targets) {
        multiply_add(member, transposed, 0, outputs, *x, dweights + (output * x->columns));
        ++x;
      }
    }
  });
}

void for_each_tile(Team& team, Index rows, FunctionRef<void(Team&, Index, Index)> body) {
  const bool shared_out = team.size() > 1 && rows >= row_step * team.size();
  // Tiles shrink towards the end, so that the members finish together.
  std::vector<Index> starts{0};
  while (starts.back() < rows) {
    const Index left = rows - starts.back();
    const Index wanted = shared_out ? round_up(divide_up(left, Index{2} * team.size()), 2 * row_step) : left;
    starts.push_back(starts.back() + std::min({wanted, left, tile_rows}));
  }
  const auto tile = [&](Team& member, Index i) { body(member, starts[i], starts[i + 1] - starts[i]); };
  if (shared_out) {
    team.share(std::ssize(starts) - 1, tile);
  } else {
    for (Index i = 0; i + 1 < std::ssize(starts); ++i) tile(team, i);
  }
}

}  // namespace asr::kernels::cpu

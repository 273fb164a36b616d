#include "cpu/gemm/matmul.h"

#include <algorithm>
#include <array>
#include <vector>

#include "asr/core/units.h"
#include "cpu/gemm/library_gemm.h"
#include "cpu/int8/gemm.h"
#include "cpu/rows.h"

namespace asr::kernels::cpu {
namespace {

// Splits the rows into whole tiles, then a multiple of `row_step`, then the rest, so that oneDNN sees at most
// 23 shapes for one right operand.
void multiply_in_pieces(Team& team, const Operand& a, Index first, Index count, const Packed& b, float* c,
                        bool accumulate) {
  const auto timed = team.time_matmul(count, b.depth, b.columns);
  for (Index done = 0; done < count;) {
    const Index left = count - done;
    const Index rows = left < row_step ? left : std::min(tile_rows, left / row_step * row_step);
    team.library_gemm().multiply({team.matmul_type(), rows, b.depth, b.columns, accumulate, team.size()},
                                 a.row(first + done), b.words.raw(), c + (done * b.columns));
    done += rows;
  }
}

float* row_of(const Output& c, Index row, Index columns) {
  return c.data + (c.offsets != nullptr ? c.offsets[row] : row * columns);
}

void multiply_own(Team& team, const Operand& a, Index first, Index count, const Packed& b, const Output& c,
                  std::span<const Bytes> upcoming) {
  const auto timed = team.time_matmul(count, b.depth, b.columns);
  const Index panels = b.words.dim(0);
  const Index word_rows = b.words.dim(1);
  const Index panels_per_thread = 1 + (1024 / (count * word_rows));
  const auto multiply_range = [&](Index begin, Index end) {
    std::array<float*, tile_rows> rows;  // NOLINT(*-member-init): filled as far as it is read
    for (Index done = 0; done < count; done += tile_rows) {
      const Index own = std::min(tile_rows, count - done);
      for (Index i = 0; i < own; ++i) rows[i] = row_of(c, done + i, b.columns);
      multiply_panels({.operand = team.matmul_type(),
                       .depth = b.depth,
                       .columns = b.columns,
                       .a = a.row(first + done),
                       .b = b.words.data(),
                       .word_rows = word_rows,
                       .c = std::span(rows).first(own),
                       .bias = c.bias,
                       .accumulate = c.accumulate,
                       .upcoming = end - begin == panels ? upcoming : upcoming.first(0)},
                      begin, end);
    }
  };
  // An LSTM multiplies a single row by large weights at every frame, which is memory-bound. So odd rows take
  // the panels backwards, starting with those that are still in the cache.
  const bool goes_backwards = count == 1 && first % 2 == 1 && b.words.bytes() > cacheable_bytes;
  team.split(panels, panels_per_thread, [&](Team&, Index begin, Index end) {
    if (!goes_backwards) multiply_range(begin, end);
    for (Index panel = end - 1; goes_backwards && panel >= begin; --panel) multiply_range(panel, panel + 1);
  });
}

// Writes contiguous `sums` to the rows of c, adding its bias or old contents. `sums` may be c's own rows.
void write_output(const float* sums, Index count, Index columns, const Output& c) {
  for (Index i = 0; i < count; ++i, sums += columns) {
    float* const row = row_of(c, i, columns);
    if (const float* addend = c.accumulate ? row : c.bias) {
      add_rows(sums, addend, columns, row);
    } else if (row != sums) {
      std::copy_n(sums, columns, row);
    }
  }
}

void multiply_by_library(Team& team, const Operand& a, Index first, Index count, const Packed& b,
                         const Output& c) {
  // An LSTM step accumulates into a few uncached rows, on which the library's strided access would stall.
  // Such calls use the scratch buffer below.
  if (c.offsets == nullptr && (!c.accumulate || count >= 2 * row_step)) {
    multiply_in_pieces(team, a, first, count, b, c.data, c.accumulate);
    if (!c.accumulate) write_output(c.data, count, b.columns, c);
    return;
  }
  // Computing a few extra rows costs less than a second library call.
  const bool pads = c.offsets != nullptr && count > row_step;
  const Index rows = pads ? std::min(round_up(count, row_step), a.padded_rows() - first) : count;
  const Tensor sums = team.scratch({rows, b.columns});
  multiply_in_pieces(team, a, first, rows, b, sums.data(), false);
  write_output(sums.data(), count, b.columns, c);
}

}  // namespace

void multiply(Team& team, const Operand& a, Index first, Index count, const Packed& b, const Output& c,
              std::initializer_list<Bytes> upcoming) {
  if (count == 0) return;
  if (b.int8.data != nullptr) {
    const auto input = [&](Index i, float* spare) {
      a.load(first + i, spare);
      return spare;
    };
    const auto offset = [&](Index i) { return row_of(c, i, b.columns) - c.data; };
    multiply(team, {count, input, std::array{Int8Product{b.int8, c.data, c.bias}}, offset, c.accumulate});
  } else if (has_own_gemm(team.matmul_type())) {
    multiply_own(team, a, first, count, b, c, upcoming);
  } else {
    multiply_by_library(team, a, first, count, b, c);
  }
}

void multiply_any_shape(Team& team, const Operand& a, Index first, Index count, const Packed& b,
                        const Output& c) {
  multiply_own(team, a, first, count, b, c, {});
}

Index summed_rows(Index rows) {
  constexpr Index most = 640;
  return rows <= most ? most : round_up<Index>(divide_up(rows, divide_up(rows, most)), 32);
}

// The operands are transposed and packed here. oneDNN can do that itself, but then runs a quarter slower, and
// on one thread.
void add_weight_gradients(Team& team, const Operand& dy, std::initializer_list<WeightGradient> gradients) {
  const Index deepest = summed_rows(dy.padded_rows());
  const Index chunks = divide_up(dy.padded_rows(), deepest);
  const auto depth_of = [&](Index chunk) { return std::min(deepest, dy.padded_rows() - (chunk * deepest)); };
  std::vector<Packed> packed;  // indexed by chunk, then by weight
  std::vector<float*> targets;
  for (Index chunk = 0; chunk < chunks; ++chunk) {
    for (const WeightGradient& gradient : gradients) {
      if (gradient.dweights == nullptr) continue;
      packed.push_back(pack_rows(team, gradient.x, chunk * deepest, depth_of(chunk)));
      if (chunk == 0) targets.push_back(gradient.dweights);
    }
  }
  if (targets.empty()) return;

  for_each_tile(team, dy.columns(), [&](Team& member, Index output, Index outputs) {
    auto x = packed.begin();
    for (Index chunk = 0; chunk < chunks; ++chunk) {
      const Operand transposed = transpose(member, dy, {chunk * deepest, depth_of(chunk), output, outputs});
      for (float* dweights : targets) {
        multiply(member, transposed, 0, outputs, *x,
                 {.data = dweights + (output * x->columns), .accumulate = true});
        ++x;
      }
    }
  });
}

void for_each_tile(Team& team, Index rows, FunctionRef<void(Team&, Index, Index)> body) {
  const bool shared_out = team.size() > 1 && rows >= row_step * team.size();
  // Tiles shrink towards the end, so that the threads finish together.
  const Index least = rows >= 2 * tile_rows * team.size() ? tile_rows / 2 : 0;
  std::vector<Index> starts{0};
  while (starts.back() < rows) {
    const Index left = rows - starts.back();
    const Index wanted =
        shared_out ? std::max(least, round_up(divide_up(left, Index{2} * team.size()), 2 * row_step)) : left;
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

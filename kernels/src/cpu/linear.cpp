// A linear layer normally runs as a convolution with a kernel of one frame. But if its weights exceed a
// core's cache, every tile of rows would reload them all. Then each thread instead keeps one strip of the
// weights' columns, and streams the rows past it.

#include "asr/kernels/linear.h"

#include <algorithm>
#include <array>
#include <vector>

#include "asr/core/units.h"
#include "asr/kernels/convolution.h"
#include "cpu/gemm/matmul.h"

namespace asr::kernels {
namespace {

using cpu::Operand;
using cpu::Packed;
using cpu::Team;

ConvolutionShape as_convolution(const LinearShape& shape) {
  return {.input = shape.frames,
          .output = shape.frames,
          .input_channels = shape.inputs,
          .output_channels = shape.outputs};
}

// The indices of the unpadded rows if this layer should be multiplied strip by strip; otherwise empty.
std::vector<Index> rows_for_strips(const LinearShape& shape) {
  std::vector<Index> rows;
  if (shape.inputs * shape.outputs * sizeof(float) <= cpu::cacheable_bytes) return rows;
  for (Index utterance = 0; utterance < shape.frames.batch; ++utterance) {
    for (Index time = 0; time < shape.frames.lengths[utterance]; ++time)
      rows.push_back((utterance * shape.frames.time) + time);
  }
  if (std::ssize(rows) < cpu::row_step) rows.clear();
  return rows;
}

struct Strips {
  Index columns;
  FunctionRef<Packed(Team&, Index column, Index width)> pack;
  float* result;      // indexed by row of the padded batch
  const float* bias;  // null if there is no bias
  bool accumulate;
};

// Copies the given rows of `left` into GEMM operands one part at a time, which limits the copy's memory.
void for_each_part(Team& team, std::span<const Index> rows, const float* left, Index width,
                   FunctionRef<void(std::span<const Index> part, const Operand& staged)> body) {
  constexpr Index max_rows = 2048;
  for (Index parts = divide_up(std::ssize(rows), max_rows); parts > 0; --parts) {
    const Index count = divide_up(std::ssize(rows), parts);
    const Operand staged(team, count, width);
    team.split(count, cpu::rows_per_thread(width), [&](Team&, Index begin, Index end) {
      for (Index i = begin; i < end; ++i) staged.store(i, left + (rows[i] * width));
    });
    body(rows.first(count), staged);
    rows = rows.subspan(count);
  }
}

void multiply_by_strips(Team& team, std::span<const Index> rows, const Operand& staged,
                        const Strips& strips) {
  const Index count = std::ssize(rows);
  constexpr Index strip_columns = 128;
  const Index across = divide_up(strips.columns, strip_columns);
  // With many threads, the rows of each strip are split among them too.
  const Index share =
      round_up(divide_up(count, divide_up<Index>(Index{2} * team.size(), across)), cpu::tile_rows);
  team.share(across * divide_up(count, share), [&](Team& member, Index task) {
    const Index column = task % across * strip_columns;
    const Index width = std::min(strip_columns, strips.columns - column);
    const Index begin = task / across * share;
    const Packed weights = strips.pack(member, column, width);
    std::array<Index, cpu::tile_rows> offsets{};
    const cpu::Output output{strips.result + column, offsets.data(),
                             strips.bias != nullptr ? strips.bias + column : nullptr, strips.accumulate};
    for (Index first = begin; first < std::min(count, begin + share); first += cpu::tile_rows) {
      const Index own = std::min(cpu::tile_rows, count - first);
      for (Index i = 0; i < own; ++i) offsets[i] = rows[first + i] * strips.columns;
      multiply(member, staged, first, own, weights, output);
    }
  });
}

// dweight += dy^T x, packing x directly from the input, with no staging copy.
void add_weight_gradient(Team& team, std::span<const Index> rows, const Operand& dy,
                         const LinearBackward& args) {
  const Index inputs = args.shape.inputs;
  const Index deepest = cpu::summed_rows(dy.padded_rows());
  for (Index first = 0; first < dy.padded_rows(); first += deepest) {
    const Packed x = pack_rows(team, std::min(deepest, dy.padded_rows() - first), inputs, [&](Index i) {
      return first + i < std::ssize(rows) ? args.x.f32() + (rows[first + i] * inputs) : nullptr;
    });
    for_each_tile(team, dy.columns(), [&](Team& member, Index output, Index width) {
      multiply(member, transpose(member, dy, {first, x.depth, output, width}), 0, width, x,
               {.data = args.dweight + (output * inputs), .accumulate = true});
    });
  }
}

}  // namespace

void run(Team& team, const LinearForward& args) {
  const LinearShape& shape = args.shape;
  const std::vector<Index> rows = rows_for_strips(shape);
  // Strips are packed at every call, which does not pay for the few rows of streaming or transducer decoding.
  constexpr std::size_t few_rows = 128;
  if (rows.empty() || (args.weight.prepared != nullptr && rows.size() < few_rows)) {
    run(team, ConvolutionForward{as_convolution(shape), args.x, args.weight, args.bias, args.y});
    return;
  }
  const auto pack = [&](Team& member, Index column, Index width) {
    return pack_forward(member, args.weight.values.f32() + (column * shape.inputs), width, shape.inputs);
  };
  for_each_part(team, rows, args.x.f32(), shape.inputs, [&](std::span<const Index> part, const Operand& x) {
    multiply_by_strips(team, part, x, {shape.outputs, pack, args.y.f32(), args.bias, false});
  });
  cpu::zero_padding(shape.frames, shape.outputs, args.y.f32());
}

void run(Team& team, const LinearBackward& args) {
  const LinearShape& shape = args.shape;
  const std::vector<Index> rows = rows_for_strips(shape);
  ConvolutionBackward general{as_convolution(shape), args.x,    args.weight, args.dy, args.dx,
                              args.dweight,          args.dbias};
  if (!rows.empty()) general.dx = general.dweight = nullptr;
  run(team, general);
  const auto pack = [&](Team& member, Index column, Index width) {
    return pack_rows(member, shape.outputs, width, [&](Index output) {
      return args.weight.values.f32() + (output * shape.inputs) + column;
    });
  };
  for_each_part(team, rows, args.dy.f32(), shape.outputs,
                [&](std::span<const Index> part, const Operand& dy) {
                  if (args.dweight != nullptr) add_weight_gradient(team, part, dy, args);
                  if (args.dx)
                    multiply_by_strips(team, part, dy, {shape.inputs, pack, args.dx.f32(), nullptr, true});
                });
}

}  // namespace asr::kernels

// A linear layer normally runs as a convolution with a kernel of one frame. But if its weights exceed a
// core's cache, every tile of rows would reload them all. Then each thread instead keeps one strip of the
// weights' columns, and streams the rows past it.

#include "asr/kernels/linear.h"

#include <algorithm>
#include <array>
#include <vector>

#include "asr/core/units.h"
#include "asr/kernels/convolution.h"
#include "asr/kernels/int8_attention.h"
#include "cpu/gemm/library_gemm.h"
#include "cpu/gemm/matmul.h"
#include "cpu/int8/gemm.h"
#include "cpu/low_rank.h"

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

std::vector<Index> unpadded_rows(const Frames& frames) {
  std::vector<Index> rows;
  for (Index utterance = 0; utterance < frames.batch; ++utterance) {
    for (Index time = 0; time < frames.lengths[utterance]; ++time)
      rows.push_back((utterance * frames.time) + time);
  }
  return rows;
}

// The indices of the unpadded rows if this layer should be multiplied strip by strip; otherwise empty.
std::vector<Index> rows_for_strips(const LinearShape& shape) {
  if (shape.inputs * shape.outputs * sizeof(float) <= cpu::cacheable_bytes) return {};
  std::vector<Index> rows = unpadded_rows(shape.frames);
  if (std::ssize(rows) < cpu::row_step) rows.clear();
  return rows;
}

void linear_in_int8(Team& team, const LinearForward& args) {
  const LinearShape& shape = args.shape;
  const std::vector<Index> rows = unpadded_rows(shape.frames);
  const cpu::Int8Product product{
      {args.weight.values.data, {shape.outputs, shape.inputs}}, args.y.f32(), args.bias};
  multiply(team, {.rows = std::ssize(rows),
                  .input = [&](Index i, float*) { return args.x.f32() + (rows[i] * shape.inputs); },
                  .products = {&product, 1},
                  .output_offset = [&](Index i) { return rows[i] * shape.outputs; },
                  .activation = args.activation});
}

// A strip of the weights, and the same strip of an adapter's matrix if there is one.
struct PackedStrip {
  Packed weights;
  Packed adapter;
};

struct Strips {
  Index columns;
  FunctionRef<PackedStrip(Team&, Index column, Index width)> pack;
  float* result;      // indexed by row of the padded batch
  const float* bias;  // null if there is no bias
  bool accumulate;
};

// Divides the rows into parts that are small enough to stay in the shared cache while the strips go by.
void for_each_part(std::span<const Index> rows, FunctionRef<void(std::span<const Index> part)> body) {
  constexpr Index max_rows = 2048;
  for (Index parts = divide_up(std::ssize(rows), max_rows); parts > 0; --parts) {
    const Index count = divide_up(std::ssize(rows), parts);
    body(rows.first(count));
    rows = rows.subspan(count);
  }
}

struct LeftRows {
  Operand operand;
  bool is_in_place;  // If so, the operand is the whole padded batch. Otherwise it has only the unpadded rows.
  Operand projected;  // the left operand for an adapter's strips
};

LeftRows as_left_rows(const cpu::AdaptedRows& rows) { return {rows.wide, false, rows.projected}; }

LeftRows stage_rows(Team& team, std::span<const Index> rows, const float* values, Index width) {
  const Operand staged(team, std::ssize(rows), width);
  team.split(std::ssize(rows), cpu::rows_per_thread(width), [&](Team&, Index begin, Index end) {
    for (Index i = begin; i < end; ++i) staged.store(i, values + (rows[i] * width));
  });
  return {staged, false};
}

// Our own f32 GEMM needs no copy of the rows, if the utterances are long enough to fill its tiles.
LeftRows input_rows(Team& team, std::span<const Index> rows, const LinearForward& args) {
  if (args.adapter.rank > 0) return as_left_rows(project_inputs(team, rows, args));
  const Frames& frames = args.shape.frames;
  const Index utterances = 1 + (rows.back() / frames.time) - (rows.front() / frames.time);
  if (team.rounds_to_bf16() || !cpu::has_own_gemm(DType::f32) ||
      std::ssize(rows) < 2 * cpu::row_step * utterances)
    return stage_rows(team, rows, args.x.f32(), args.shape.inputs);
  return {Operand::borrow(args.x.f32(), frames.batch * frames.time, args.shape.inputs), true};
}

// Multiplies `left` by one packed strip, for rows[begin] to rows[end].
void multiply_strip(Team& member, std::span<const Index> rows, Index begin, Index end, const LeftRows& left,
                    const PackedStrip& strip, const Strips& strips, Index column) {
  std::array<Index, cpu::tile_rows> offsets{};
  const cpu::Output output{strips.result + column, offsets.data(),
                           strips.bias != nullptr ? strips.bias + column : nullptr, strips.accumulate};
  // Our micro-kernel is fastest with six rows.
  const Index most = left.is_in_place ? cpu::tile_rows / 6 * 6 : cpu::tile_rows;
  const auto place = [&](Index i) { return left.is_in_place ? rows[i] : i; };
  for (Index first = begin, count = 0; first < end; first += count) {
    for (count = 0; count < std::min(most, end - first) && place(first + count) == place(first) + count;
         ++count)
      offsets[count] = rows[first + count] * strips.columns;
    multiply(member, left.operand, place(first), count, strip.weights, output);
    if (strip.adapter.depth > 0)
      multiply(member, left.projected, first, count, strip.adapter,
               {output.data, output.offsets, nullptr, true});
  }
}

void multiply_by_strips(Team& team, std::span<const Index> rows, const LeftRows& left, const Strips& strips) {
  const Index count = std::ssize(rows);
  constexpr Index strip_columns = 128;
  // The last strips are halved, so that the threads finish closer together.
  const Index halved_from = team.size() > 1 ? strips.columns - (team.size() * strip_columns) : strips.columns;
  std::vector<Index> edges{0};
  while (edges.back() < strips.columns) {
    const Index width = edges.back() >= halved_from && halved_from > 0 ? strip_columns / 2 : strip_columns;
    edges.push_back(std::min(edges.back() + width, strips.columns));
  }
  const Index across = std::ssize(edges) - 1;
  // With many threads, the rows of each strip are split among them too.
  const Index share =
      round_up(divide_up(count, divide_up<Index>(Index{2} * team.size(), across)), cpu::tile_rows);
  team.share(across * divide_up(count, share), [&](Team& member, Index task) {
    const Index column = edges[task % across];
    const Index begin = task / across * share;
    multiply_strip(member, rows, begin, std::min(count, begin + share), left,
                   strips.pack(member, column, edges[(task % across) + 1] - column), strips, column);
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
  if (args.weight.values.type == DType::int8) {
    linear_in_int8(team, args);
    return;
  }
  const LinearShape& shape = args.shape;
  const Index rank = args.adapter.rank;
  const std::vector<Index> rows = rank > 0 ? unpadded_rows(shape.frames) : rows_for_strips(shape);
  // Strips are packed at every call, which does not pay for the few rows of streaming or transducer decoding.
  constexpr std::size_t few_rows = 128;
  if (rank == 0 && (rows.empty() || (args.weight.prepared != nullptr && rows.size() < few_rows))) {
    run(team, ConvolutionForward{as_convolution(shape), args.x, args.weight, args.bias, args.y});
    return;
  }
  const auto pack = [&](Team& member, Index column, Index width) {
    return PackedStrip{
        pack_forward(member, args.weight.values.from(column * shape.inputs), width, shape.inputs),
        rank > 0 ? pack_forward(member, args.adapter.up.values.from(column * rank), width, rank) : Packed()};
  };
  for_each_part(rows, [&](std::span<const Index> part) {
    multiply_by_strips(team, part, input_rows(team, part, args),
                       {shape.outputs, pack, args.y.f32(), args.bias, false});
  });
  zero_padding(team, shape.frames, shape.outputs, args.y.f32());
}

void run(Team& team, const Int8Projections& args) {
  constexpr Index head_size = Int8HeadLayout::head_size;
  const Index time = args.frames.time;
  const std::vector<Index> rows = unpadded_rows(args.frames);
  std::vector<cpu::Int8Product> products;
  for (const auto& [weight, bias, y] : args.projections) {
    products.push_back(
        {{weight, {args.width, args.width}}, y, bias, args.by_head ? time * head_size : head_size});
  }
  const auto offset = [&](Index i) {
    const Index frame = rows[i] % time;
    return ((rows[i] - frame) * args.width) + (frame * (args.by_head ? head_size : args.width));
  };
  multiply(team, {std::ssize(rows), [&](Index i, float*) { return args.x + (rows[i] * args.width); },
                  products, offset});
}

void run(Team& team, const LinearBackward& args) {
  const LinearShape& shape = args.shape;
  const Index rank = args.adapter.rank;
  const std::vector<Index> rows = rank > 0 ? unpadded_rows(shape.frames) : rows_for_strips(shape);
  ConvolutionBackward general{as_convolution(shape), args.x,    args.weight, args.dy, args.dx,
                              args.dweight,          args.dbias};
  if (!rows.empty()) general.dx = general.dweight = nullptr;
  run(team, general);
  const auto pack = [&](Team& member, Index column, Index width) {
    const auto strip_of = [&](const WeightView& matrix, Index depth) {
      return pack_backward(member, matrix.values.from(column), depth, width, shape.inputs);
    };
    return PackedStrip{strip_of(args.weight, shape.outputs),
                       rank > 0 ? strip_of(args.adapter.down, rank) : Packed()};
  };
  for_each_part(rows, [&](std::span<const Index> part) {
    const LeftRows dy = rank > 0 ? as_left_rows(project_gradients(team, part, args))
                                 : stage_rows(team, part, args.dy.f32(), shape.outputs);
    if (args.dweight != nullptr) add_weight_gradient(team, part, dy.operand, args);
    if (args.dx) multiply_by_strips(team, part, dy, {shape.inputs, pack, args.dx.f32(), nullptr, true});
  });
}

}  // namespace asr::kernels

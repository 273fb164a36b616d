#include "cpu/gemm/operands.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "asr/core/units.h"
#include "asr/kernels/widen.h"
#include "cpu/gemm/avx512_rounding.h"
#include "cpu/gemm/library_gemm.h"
#include "cpu/rows.h"

namespace asr::kernels::cpu {
namespace {

// Packing only moves 32-bit words, so it treats them as floats even when they hold pairs of bf16.
float* words_of(std::byte* row) { return reinterpret_cast<float*>(row); }
BFloat16* halves_of(std::byte* row) { return reinterpret_cast<BFloat16*>(row); }

Packed allocate(const Team& team, const PanelLayout& layout, Index depth, Index columns) {
  return {team.scratch({layout.panels, layout.word_rows, layout.panel_width}), depth, columns};
}

// Packs a matrix row by row. `word_row(index)` returns a function `(column, count, to)`, which writes that
// part of a row of words.
template <class WordRow>
Packed pack_by_rows(Team& team, Index depth, Index columns, const WordRow& word_row) {
  const PanelLayout layout(team.matmul_type(), depth, columns);
  Packed packed = allocate(team, layout, depth, columns);
  const Index real_rows = team.matmul_type() == DType::bf16 ? divide_up<Index>(depth, 2) : depth;
  const Index panel_words = layout.word_rows * layout.panel_width;
  team.split(real_rows, rows_per_thread(columns),
             [&, words = packed.words.data()](Team&, Index begin, Index end) {
               for (Index index = begin; index < end; ++index) {
                 const auto write = word_row(index);
                 float* to = words + (index * layout.panel_width);
                 for (Index column = 0; column < columns; column += layout.panel_width, to += panel_words) {
                   const Index width = std::min(layout.panel_width, columns - column);
                   write(column, width, to);
                   if (width < layout.panel_width) std::fill(to + width, to + layout.panel_width, 0.0F);
                 }
               }
             });
  for (Index panel = 0; panel < layout.panels; ++panel) {
    float* const start = packed.words.data() + (panel * panel_words);
    std::fill(start + (real_rows * layout.panel_width), start + panel_words, 0.0F);
  }
  return packed;
}

// Packs rows of bf16 that start `stride` apart, for bf16 multiplication.
Packed pack_bf16_rows(Team& team, const BFloat16* rows, Index stride, Index count, Index columns) {
  constexpr Index prefetched_rows = 8;
  const std::vector<BFloat16> zeros(count % 2 * columns);
  return pack_by_rows(team, count, columns, [&](Index index) {
    const BFloat16* even = rows + (2 * index * stride);
    const BFloat16* odd = (2 * index) + 1 < count ? even + stride : zeros.data();
    const Index ahead = (2 * index) + prefetched_rows + 1 < count ? prefetched_rows * stride : 0;
    return [=](Index column, Index width, float* to) {
      for (Index line = column; line < column + width; line += 32) {
        __builtin_prefetch(even + ahead + line);
        __builtin_prefetch(odd + ahead + line);
      }
      avx512::pair_rows(even + column, odd + column, width, to);
    };
  });
}

void round_rows(const float* from, Index count, Index width, Strided<float> words) {
  for (Index row = 0; row < count; ++row)
    avx512::round_row(from + (row * width), width,
                      reinterpret_cast<BFloat16*>(words.data + (row * words.stride)));
}

// Zeroes whatever part of a panel its `columns` of `words` words will not fill.
void clear_margins(const PanelLayout& layout, Index columns, Index words, float* panel) {
  const Index filled = columns == layout.panel_width ? words : 0;
  std::fill(panel + (filled * layout.panel_width), panel + (layout.word_rows * layout.panel_width), 0.0F);
}

Packed pack_by_panels(Team& team, InputView weights, Index outputs, Index inputs) {
  const PanelLayout layout(team.matmul_type(), inputs, outputs);
  Packed packed = allocate(team, layout, inputs, outputs);
  const bool halves = team.matmul_type() == DType::bf16;
  const bool emulates_bf16 = team.rounds_to_bf16() && !halves;
  const Index words = halves ? divide_up<Index>(inputs, 2) : inputs;
  const bool holds_words = weights.type == team.matmul_type() && (!halves || inputs % 2 == 0);
  const bool needs_rounding = halves && !holds_words;
  const bool needs_widening = weights.type != DType::f32 && !holds_words;
  team.split(layout.panels, 1, [&](Team& member, Index begin, Index end) {
    const Tensor rounded = needs_rounding ? member.zeros({layout.panel_width, words}) : Tensor();
    float* const strip = rounded.data();
    const Tensor wide = needs_widening ? member.scratch({layout.panel_width, inputs}) : Tensor();
    for (Index panel = begin; panel < end; ++panel) {
      const InputView stored = weights.from(panel * layout.panel_width * inputs);
      const Index count = std::min(layout.panel_width, outputs - (panel * layout.panel_width));
      if (wide.defined()) widen(stored, count * inputs, wide.data());
      const float* from = wide.defined() ? wide.data() : stored.f32();
      if (needs_rounding) round_rows(std::exchange(from, strip), count, inputs, {strip, words});
      float* to = packed.words.data() + (panel * layout.word_rows * layout.panel_width);
      clear_margins(layout, count, words, to);
      transpose_words({from, words}, count, words, {to, layout.panel_width});
      if (emulates_bf16) round_within_f32(to, words * layout.panel_width, to);
    }
  });
  return packed;
}

}  // namespace

Operand::Operand(const Team& team, Index rows, Index columns)
    : data_(team.scratch({round_up<Index>(rows, 32), columns}, team.matmul_type())),
      columns_(columns),
      row_bytes_(columns * static_cast<Index>(size_of(team.matmul_type()))),
      rounds_(team.rounds_to_bf16()) {
  std::memset(row(rows), 0, (padded_rows() - rows) * row_bytes_);
}

Operand Operand::borrow(const float* values, Index rows, Index columns) {
  Operand view;
  view.data_ = Tensor::borrow({std::shared_ptr<void>(), const_cast<float*>(values)}, {rows, columns},
                              DType::f32, Device::cpu());
  view.columns_ = columns;
  view.row_bytes_ = columns * Index{sizeof(float)};
  return view;
}

void Operand::store(Index index, Index column, Index count, const float* values) const {
  if (data_.dtype() == DType::bf16) {
    avx512::round_row(values, count, halves_of(row(index)) + column);
  } else if (rounds_) {
    round_within_f32(values, count, words_of(row(index)) + column);
  } else {
    std::copy_n(values, count, words_of(row(index)) + column);
  }
}

void Operand::clear(Index index, Index column, Index count) const {
  const std::size_t bytes = size_of(data_.dtype());
  std::memset(row(index) + (column * bytes), 0, count * bytes);
}

void Operand::load(Index index, float* values) const {
  if (data_.dtype() == DType::bf16) {
    std::transform(halves_of(row(index)), halves_of(row(index + 1)), values,
                   [](BFloat16 half) { return half.to_float(); });
  } else {
    std::memcpy(values, row(index), row_bytes_);
  }
}

Packed pack_forward(Team& team, InputView weights, Index outputs, Index inputs, PreparedForms* kept) {
  const auto pack = [&] { return pack_by_panels(team, weights, outputs, inputs).words; };
  return {PreparedForms::find(kept, team.context(), weights.data, outputs * inputs, pack), inputs, outputs};
}

Packed pack_rows(Team& team, Index count, Index columns, RowSource row_at) {
  const bool halves = team.matmul_type() == DType::bf16;
  const std::vector<float> zeros(columns);
  const auto row = [&](Index index) {
    const float* own = index < count ? row_at(index) : nullptr;
    return own != nullptr ? own : zeros.data();
  };
  const bool rounds = team.rounds_to_bf16();
  return pack_by_rows(team, count, columns, [&](Index index) {
    const float* even = row(halves ? 2 * index : index);
    const float* odd = halves ? row((2 * index) + 1) : nullptr;
    return [=](Index column, Index width, float* to) {
      if (halves) {
        avx512::round_and_pair_rows(even + column, odd + column, width, to);
      } else if (rounds) {
        round_within_f32(even + column, width, to);
      } else {
        std::copy_n(even + column, width, to);
      }
    };
  });
}

Packed pack_backward(Team& team, InputView weights, Index outputs, Index inputs, Index stride) {
  stride = std::max(stride, inputs);
  if (weights.type == DType::f32)
    return pack_rows(team, outputs, inputs, [=](Index output) { return weights.f32() + (output * stride); });
  if (weights.type == team.matmul_type())
    return pack_bf16_rows(team, static_cast<const BFloat16*>(weights.data), stride, outputs, inputs);
  const Tensor wide = team.scratch({outputs, inputs});
  for (Index output = 0; output < outputs; ++output)
    widen(weights.from(output * stride), inputs, wide.data() + (output * inputs));
  return pack_rows(team, outputs, inputs, [&](Index output) { return wide.data() + (output * inputs); });
}

Packed pack_rows(Team& team, const Operand& matrix, Index first, Index count) {
  return pack_backward(team, {matrix.row(first), team.matmul_type()}, count, matrix.columns());
}

Operand transpose(const Team& team, const Operand& matrix, const Block& block) {
  Operand result(team, block.columns, block.rows);
  if (team.matmul_type() == DType::f32) {
    transpose_words({words_of(matrix.row(block.first_row)) + block.first_column, matrix.columns()},
                    block.rows, block.columns, {words_of(result.row(0)), block.rows});
    return result;
  }
  // Transposes bf16 as 32-bit words: two rows' values, paired in a word, are adjacent in a row of the result.
  constexpr Index strip_rows = 16;
  std::vector<float> strip(strip_rows * block.columns);
  for (Index word = 0; word < block.rows / 2; word += strip_rows) {
    for (Index i = 0; i < strip_rows; ++i) {
      const BFloat16* even = halves_of(matrix.row(block.first_row + (2 * (word + i)))) + block.first_column;
      avx512::pair_rows(even, even + matrix.columns(), block.columns, &strip[i * block.columns]);
    }
    transpose_words({strip.data(), block.columns}, strip_rows, block.columns,
                    {words_of(result.row(0)) + word, block.rows / 2});
  }
  return result;
}

}  // namespace asr::kernels::cpu

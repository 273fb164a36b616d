// A thread quantises a block of rows that fits its cache, and then streams the weights' panels past it.

#include "cpu/int8/gemm.h"

#include <bit>
#include <vector>

#include "asr/core/random.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/int8/gemm.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/int8/dot-inl.h"
#include "math/activations-inl.h"
#include "math/pointwise-inl.h"

using cpu::Int8Gemm;
using cpu::Team;

constexpr Index panel_width = Int8Layout::panel_width;

// Some rows of the input, quantised, and where their results go.
struct RowBlock {
  RowBlock(Team& team, const Int8Gemm& gemm, Index first, Index count)
      : rows(count),
        stride(gemm.products[0].weights.layout.words()),
        storage(team.scratch({count, stride}, DType::i32)),
        words(storage.data<std::int32_t>()),
        scales(count),
        offsets(count) {
    const Index inputs = gemm.products[0].weights.layout.inputs;
    team.split(count, 4 * cpu::rows_per_thread(inputs), [&](Team& member, Index begin, Index end) {
      const Tensor spare = member.scratch({4 * stride});
      float* const row = spare.data();
      for (Index i = begin; i < end; ++i) {
        scales[i] = cpu::quantize_row(gemm.input(first + i, row), inputs, row, words + (i * stride));
        offsets[i] = gemm.output_offset(first + i);
      }
    });
  }

  Index rows;
  Index stride;
  Tensor storage;
  std::int32_t* words;
  std::vector<float> scales;
  std::vector<Index> offsets;
};

Index panel_count(const Int8Gemm& gemm) {
  return std::ssize(gemm.products) * gemm.products[0].weights.layout.panels();
}

// One panel of weights, counted through all of a GEMM's products.
struct Panel {
  Panel(const Int8Gemm& gemm, Index index) {
    const Int8Layout& layout = gemm.products[0].weights.layout;
    const cpu::Int8Product& product = gemm.products[index / layout.panels()];
    const Index own = index % layout.panels();
    const Index next = (index + 1) % panel_count(gemm);
    words = product.weights.panel(own);
    next_words = gemm.products[next / layout.panels()].weights.panel(next % layout.panels());
    width = std::min(panel_width, layout.outputs - (own * panel_width));
    y = product.y + (own * product.panel_stride);
    bias = product.bias != nullptr ? product.bias + (own * panel_width) : nullptr;
  }

  const std::int32_t* words;
  const std::int32_t* next_words;
  Index width;
  float* y;
  const float* bias;
};

// The exact GELU would take a quarter as long as the product before it. This polynomial is within 3e-4 of it
// (or 0.003%), which is far less than int8's rounding.
struct PolynomialGelu {
  HWY_INLINE static Real value(Real x) {
    const Real near = min(max(x, -3.8F), 3.8F);
    const Real square = near * near;
    Real series = mul_add(square, 3.23598664e-8F, -2.05812598e-6F);
    for (const float term : {5.6513957e-5F, -8.9174984e-4F, 9.12563693e-3F, -6.53021753e-2F, 0.398378381F})
      series = mul_add(series, square, term);
    return x * max(mul_add(series, near, 0.5F), 0.0F);
  }
};

// Turns the sums of some rows and one panel, [rows, panel_width], into their outputs.
template <class Function>
HWY_NOINLINE void finish_rows(const Int8Gemm& gemm, const RowBlock& block, Index first, Index rows,
                              const Panel& panel, const std::int32_t* sums, Function function) {
  const std::int32_t* const corrections = panel.words + (block.stride * panel_width);
  const auto* const scales = reinterpret_cast<const float*>(corrections + panel_width);
  for (Index i = 0; i < rows; ++i, sums += panel_width) {
    float* const y = panel.y + block.offsets[first + i];
    const float* const addend = gemm.accumulate ? y : panel.bias;
    const Real row_scale = block.scales[first + i];
    for_each_vector(panel.width, [=](auto at) HWY_ATTR {
      const Sums exact =
          hn::Add(hn::LoadU(Integers(), sums + at.column), hn::LoadU(Integers(), corrections + at.column));
      const Real product = to_real(exact) * Whole{at.column}.load(scales);
      at.store(y, function.value(mul_add(product, row_scale, addend != nullptr ? at.load(addend) : 0.0F)));
    });
  }
}

void finish(const Int8Gemm& gemm, const RowBlock& block, Index first, Index rows, const Panel& panel,
            const std::int32_t* sums) {
  const auto with = [&]<class Function>(Function function) HWY_ATTR {
    if constexpr (std::is_same_v<Function, Gelu>) {
      finish_rows(gemm, block, first, rows, panel, sums, PolynomialGelu());
    } else {
      finish_rows(gemm, block, first, rows, panel, sums, function);
    }
  };
  with_functor(gemm.activation.function, with, gemm.activation.ceiling);
}

// Writes the sums of `rows` rows and one panel. It prefetches from `ahead` on, `step` bytes for each word.
template <class Dot, int rows>
HWY_NOINLINE void multiply_tile(const std::int32_t* a, Index words, const std::int32_t* panel,
                                const std::byte* ahead, Index step, std::int32_t* results) {
  constexpr int vectors = Dot::max_vectors;
  constexpr Index strip = vectors * lanes;
  for (Index column = 0; column < panel_width; column += strip) {
    SumTile<rows, vectors> sums;
    for_each_sum<rows, vectors>([&](int i, int j) HWY_ATTR { sums[i][j] = hn::Zero(Integers()); });
    add_products<Dot, UnsignedSide::broadcast, rows, vectors>(
        {a, words, 1}, panel + column, panel_width, words, sums, [&, own = step * strip / panel_width] {
          __builtin_prefetch(ahead, 0, 2);
          ahead += own;
        });
    for_each_sum<rows, vectors>([&](int i, int j) HWY_ATTR {
      hn::StoreU(sums[i][j], Integers(), results + (i * panel_width) + column + (j * lanes));
    });
  }
}

template <class Dot>
void multiply_panel(const Int8Gemm& gemm, const RowBlock& block, const Panel& panel) {
  constexpr int most = Dot::max_rows;
  static constexpr std::array by_rows{multiply_tile<Dot, 1>,
                                      multiply_tile<Dot, 2>,
                                      multiply_tile<Dot, 3>,
                                      multiply_tile<Dot, 4>,
                                      multiply_tile<Dot, std::min(5, most)>,
                                      multiply_tile<Dot, most>};
  alignas(64) std::array<std::int32_t, most * panel_width> sums;  // NOLINT(*-member-init): written first
  const auto tiles = divide_up<Index>(block.rows, most);
  // Each tile prefetches its share of the next panel.
  const auto* ahead = reinterpret_cast<const std::byte*>(panel.next_words);
  const Index step = divide_up(4 * panel_width, tiles);
  for (Index tile = 0, first = 0; tile < tiles; ++tile, ahead += step * block.stride) {
    const Index rows = divide_up(block.rows - first, tiles - tile);
    for (Index i = 0; i < rows; ++i) {
      for (Index column = 0; column < panel_width; column += 16)
        __builtin_prefetch(panel.y + block.offsets[first + i] + column, 1, 2);
    }
    by_rows[rows - 1](block.words + (first * block.stride), block.stride, panel.words, ahead, step,
                      sums.data());
    finish(gemm, block, first, rows, panel, sums.data());
    first += rows;
  }
}

// The library generates code for each shape, so it gets powers of two of rows.
void multiply_panel_by_library(Team& team, const Int8Gemm& gemm, const RowBlock& block, const Panel& panel) {
  constexpr Index most = 128;
  alignas(64) std::array<std::int32_t, most * panel_width> sums;  // NOLINT(*-member-init): written first
  for (Index first = 0, rows = 0; first < block.rows; first += rows) {
    rows = std::min(most, static_cast<Index>(std::bit_floor(static_cast<std::size_t>(block.rows - first))));
    team.library_gemm().multiply({DType::int8, rows, 4 * block.stride, panel_width, false, 1},
                                 block.words + (first * block.stride), panel.words, sums.data());
    finish(gemm, block, first, rows, panel, sums.data());
  }
}

struct Task {
  Index first_row;
  Index rows;
  Index first_panel;
  Index end_panel;
};

void multiply_block(Team& team, const Int8Gemm& gemm, const Task& task) {
  const RowBlock block(team, gemm, task.first_row, task.rows);
  const Index panels = task.end_panel - task.first_panel;
  const auto timed =
      team.time_matmul(task.rows, gemm.products[0].weights.layout.inputs, panels * panel_width);
  const Index panels_per_thread = 1 + (1024 / (task.rows * block.stride));
  team.split(panels, panels_per_thread, [&](Team& member, Index begin, Index end) HWY_ATTR {
    for (Index index = task.first_panel + begin; index < task.first_panel + end; ++index) {
      const Panel panel(gemm, index);
      if (gemm.uses_library) {
        multiply_panel_by_library(member, gemm, block, panel);
      } else {
        with_dot([&]<class Dot>(Dot) HWY_ATTR { multiply_panel<Dot>(gemm, block, panel); });
      }
    }
  });
}

void multiply_int8(Team& team, const Int8Gemm& gemm) {
  // A block of fewer rows would wait for the weights to arrive from memory.
  constexpr Index least = 48;
  constexpr Index block_bytes = Index{384} << 10U;
  if (gemm.rows < 2 * least * team.size()) {
    if (gemm.rows > 0) multiply_block(team, gemm, {0, gemm.rows, 0, panel_count(gemm)});
    return;
  }
  const Index most =
      std::clamp<Index>(block_bytes / (4 * gemm.products[0].weights.layout.words() * least), 1, 8) * least;
  // Blocks shrink towards the end, and the last are cut into ranges of panels, so that the threads finish
  // together.
  const Index panels = panel_count(gemm);
  std::vector<Task> tasks;
  for (Index first = 0; first < gemm.rows; first += tasks.back().rows) {
    const Index left = gemm.rows - first;
    const Index wanted = std::clamp(left / (2 * least * team.size()) * least, least, most);
    const Index rows = left < wanted + (least / 2) ? left : wanted;
    const Index parts =
        team.size() > 1 && left - rows < least * (team.size() - 1) ? std::clamp<Index>(panels / 8, 1, 4) : 1;
    for (Index part = 0; part < parts; ++part)
      tasks.push_back({first, rows, panels * part / parts, panels * (part + 1) / parts});
  }
  team.share(std::ssize(tasks),
             [&](Team& member, Index i) HWY_ATTR { multiply_block(member, gemm, tasks[i]); });
}

bool has_vnni() {
  bool has = false;
  with_dot([&]<class Dot>(Dot) HWY_ATTR { has = !std::is_same_v<Dot, WideningDot>; });
  return has;
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(multiply_int8);
void cpu::multiply(Team& team, const Int8Gemm& gemm) { HWY_DYNAMIC_DISPATCH(multiply_int8)(team, gemm); }

HWY_EXPORT(has_vnni);
bool has_fast_int8() { return HWY_DYNAMIC_DISPATCH(has_vnni)(); }

}  // namespace asr::kernels
#endif

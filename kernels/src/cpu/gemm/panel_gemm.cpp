#include "cpu/gemm/panel_gemm.h"

#include <algorithm>

#include "asr/core/units.h"
#include "cpu/gemm/library_gemm.h"
#include "cpu/gemm/micro_kernel.h"

namespace asr::kernels::cpu {
namespace {

constexpr Index line_bytes = 64;
constexpr Index word_bytes = MicroTile::word_bytes;
constexpr Index panel_width = MicroTile::panel_width;

// The cache block along the depth: this many words of a panel stay in a core's L2 cache. Each block costs a
// pass over the output. The AVX2 kernel reads its rows of a four times, so they must also fit the L1 cache.
Index max_depth_words(DType operand) { return has_avx512() && operand == DType::f32 ? 1024 : 512; }

// Splits the memory that is to be prefetched into pieces, one for each micro-kernel call.
class PrefetchQueue {
 public:
  explicit PrefetchQueue(std::span<const Bytes> parts) : parts_(parts) {}

  bool done() const { return part_.empty() && parts_.empty(); }
  PrefetchCursor next(Index iterations) {
    if (part_.empty()) {
      part_ = parts_.front();
      parts_ = parts_.subspan(1);
    }
    const Index bytes = std::min(std::ssize(part_), iterations * line_bytes);
    const PrefetchCursor cursor{part_.data(), bytes / std::max<Index>(iterations, 1)};
    part_ = part_.subspan(bytes);
    return cursor;
  }

 private:
  std::span<const Bytes> parts_;
  Bytes part_;
};

}  // namespace

void multiply_panels(const PanelGemm& gemm, Index begin, Index end) {
  const auto micro_kernel = has_avx512() ? avx512::micro_kernel : avx2::micro_kernel;
  const Index words_per_iteration = has_avx512() ? avx512::words_per_iteration : avx2::words_per_iteration;
  const Index rows = std::ssize(gemm.c);
  const auto tiles = divide_up<Index>(rows, MicroTile::max_rows);
  const Index row_bytes = gemm.depth * static_cast<Index>(size_of(gemm.operand));
  const Index all_words = divide_up(row_bytes, word_bytes);
  const Index run = divide_up(all_words, divide_up(all_words, max_depth_words(gemm.operand)));
  const auto panel_at = [&](Index panel, Index word) {
    return gemm.b + (((panel * gemm.word_rows) + word) * panel_width);
  };
  // Each micro-kernel call prefetches its share of the next panel, through two cursors.
  const Index step = std::min(line_bytes, words_per_iteration * panel_width * word_bytes / (2 * tiles));
  PrefetchQueue upcoming(gemm.upcoming);

  for (Index word = 0; word < all_words; word += run) {
    const Index bytes = std::min(run * word_bytes, row_bytes - (word * word_bytes));
    for (Index panel = begin; panel < end; ++panel) {
      MicroTile tile{.operand = gemm.operand,
                     .width = std::min(panel_width, gemm.columns - (panel * panel_width)),
                     .a_stride = row_bytes,
                     .b = panel_at(panel, word),
                     .words = bytes / word_bytes,
                     .half_word = bytes % word_bytes != 0,
                     .column = panel * panel_width,
                     .bias = gemm.bias,
                     .accumulate = gemm.accumulate || word > 0};
      const Index iterations = tile.words / words_per_iteration;
      const auto* next = reinterpret_cast<const std::byte*>(
          panel + 1 < end ? panel_at(panel + 1, word)
                          : panel_at(begin, word + run < all_words ? word + run : 0));
      // The micro-tiles get equal heights, since a short one has too few accumulators to hide the FMA
      // latency.
      for (Index index = 0, row = 0; index < tiles; ++index) {
        tile.rows = divide_up(rows - row, tiles - index);
        tile.a = gemm.a + (row * row_bytes) + (word * word_bytes);
        tile.c = &gemm.c[row];
        if (upcoming.done()) {
          tile.first_prefetch = {next, 2 * step};
          tile.second_prefetch = {next + step, 2 * step};
        } else {
          tile.first_prefetch = {next, std::min(line_bytes, 2 * step)};
          tile.second_prefetch = upcoming.next(iterations);
        }
        micro_kernel(tile);
        next += iterations * tile.first_prefetch.step;
        row += tile.rows;
      }
    }
  }
}

}  // namespace asr::kernels::cpu

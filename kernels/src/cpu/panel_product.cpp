#include "cpu/panel_product.h"

#include <algorithm>

#include "asr/core/units.h"
#include "cpu/multiplier.h"
#include "cpu/patch.h"

namespace asr::kernels::cpu {
namespace {

constexpr Index line_bytes = 64;
constexpr Index word_bytes = Patch::word_bytes;
constexpr Index panel_width = Patch::panel_width;

// With a tile of rows, so many words of a panel stay in a core's cache.
constexpr Index deepest_words = 512;

// Hands memory out in pieces, one for each patch to fetch.
class Fetcher {
 public:
  explicit Fetcher(std::span<const Bytes> parts) : parts_(parts) {}

  bool done() const { return part_.empty() && parts_.empty(); }
  Stream next(Index turns) {
    if (part_.empty()) {
      part_ = parts_.front();
      parts_ = parts_.subspan(1);
    }
    const Index bytes = std::min(std::ssize(part_), turns * line_bytes);
    const Stream stream{part_.data(), bytes / std::max<Index>(turns, 1)};
    part_ = part_.subspan(bytes);
    return stream;
  }

 private:
  std::span<const Bytes> parts_;
  Bytes part_;
};

}  // namespace

void multiply_panels(const PanelProduct& product, Index begin, Index end) {
  const auto multiply_patch = has_avx512() ? avx512::multiply_patch : avx2::multiply_patch;
  const Index words_a_turn = has_avx512() ? avx512::words_a_turn : avx2::words_a_turn;
  const Index rows = std::ssize(product.c);
  const auto patches = divide_up<Index>(rows, Patch::most_rows);
  const Index row_bytes = product.depth * static_cast<Index>(size_of(product.operand));
  const Index all_words = divide_up(row_bytes, word_bytes);
  const Index run = divide_up(all_words, divide_up(all_words, deepest_words));
  const auto panel_at = [&](Index panel, Index word) {
    return product.b + (((panel * product.word_rows) + word) * panel_width);
  };
  // Each patch fetches its share of the next panel, in two streams.
  const Index step = std::min(line_bytes, words_a_turn * panel_width * word_bytes / (2 * patches));
  Fetcher upcoming(product.upcoming);

  for (Index word = 0; word < all_words; word += run) {
    const Index bytes = std::min(run * word_bytes, row_bytes - (word * word_bytes));
    for (Index panel = begin; panel < end; ++panel) {
      Patch patch{.operand = product.operand,
                  .width = std::min(panel_width, product.columns - (panel * panel_width)),
                  .a_stride = row_bytes,
                  .b = panel_at(panel, word),
                  .words = bytes / word_bytes,
                  .half_word = bytes % word_bytes != 0,
                  .column = panel * panel_width,
                  .bias = product.bias,
                  .accumulate = product.accumulate || word > 0};
      const Index turns = patch.words / words_a_turn;
      const auto* next = reinterpret_cast<const std::byte*>(
          panel + 1 < end ? panel_at(panel + 1, word)
                          : panel_at(begin, word + run < all_words ? word + run : 0));
      // Patches of equal height, since a low one waits for its sums.
      for (Index index = 0, row = 0; index < patches; ++index) {
        patch.rows = divide_up(rows - row, patches - index);
        patch.a = product.a + (row * row_bytes) + (word * word_bytes);
        patch.c = &product.c[row];
        if (upcoming.done()) {
          patch.first = {next, 2 * step};
          patch.second = {next + step, 2 * step};
        } else {
          patch.first = {next, std::min(line_bytes, 2 * step)};
          patch.second = upcoming.next(turns);
        }
        multiply_patch(patch);
        next += turns * patch.first.step;
        row += patch.rows;
      }
    }
  }
}

}  // namespace asr::kernels::cpu

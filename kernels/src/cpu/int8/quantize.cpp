#include <bit>
#include <cmath>
#include <vector>

#include "asr/kernels/parallel.h"
#include "asr/kernels/widen.h"
#include "cpu/int8/matrix.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/int8/quantize.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/int8/bytes-inl.h"

// Rotates a padded row, and returns its largest magnitude. The rotation is its own inverse.
float rotate_row(const float* from, Index count, float* to) {
  auto largest = hn::Zero(Integers());
  Index done = 0;
  for (; done + 256 <= count; done += 256) {
    // Rows mostly follow each other in memory, beyond the core's cache.
    for (Index ahead = 1024; ahead < 1024 + 256; ahead += 16) __builtin_prefetch(from + done + ahead, 0, 2);
    rotate_block<16>(from + done, to + done, largest);
  }
  for (; done + 128 <= count; done += 128) rotate_block<8>(from + done, to + done, largest);
  if (done < count) rotate_block<4>(from + done, to + done, largest);
  return largest_lane(largest);
}

float round_values(const float* values, Index count, float* spare, std::int32_t* words) {
  const Index padded = round_up(count, Int8Layout::group);
  if (padded > count) {
    if (values != spare) std::copy_n(values, count, spare);
    std::fill(spare + count, spare + padded, 0.0F);
    values = spare;
  }
  const float largest = rotate_row(values, padded, spare);
  const Real inverse = inverse_scale(largest);
  for (Index first = 0; first < padded; first += Int8Layout::group)
    round_group(spare + first, inverse, words + (first / 4));
  return largest / 127;
}

void quantize_panel(cpu::FloatRows rows, const Int8Layout& layout, Index index, std::int32_t* matrix) {
  constexpr Index width = Int8Layout::panel_width;
  const Index words = layout.words();
  const Index count = std::min(width, layout.outputs - (index * width));
  std::int32_t* const panel = matrix + (index * layout.panel_words());
  if (count < width) std::fill_n(panel, layout.panel_words(), 0);
  std::vector<float> spare(4 * words);
  std::vector<std::int32_t> row(words);
  for (Index column = 0; column < count; ++column) {
    const float scale =
        round_values(rows((index * width) + column, spare.data()), layout.inputs, spare.data(), row.data());
    for (Index word = 0; word < words; ++word)
      panel[(word * width) + column] = row[word] ^ static_cast<std::int32_t>(sign_bits);
    panel[((words + 1) * width) + column] = std::bit_cast<std::int32_t>(scale);
  }
  write_corrections(panel, words, panel + (words * width));
}

void dequantize_values(const cpu::Int8Matrix& matrix, Index output, float* values) {
  constexpr Index width = Int8Layout::panel_width;
  const std::int32_t* const column = matrix.panel(output / width) + (output % width);
  const float scale = matrix.scales(output / width)[output % width];
  std::vector<float> row(4 * matrix.layout.words());
  for (Index word = 0; word < matrix.layout.words(); ++word) {
    const auto bytes = std::bit_cast<std::array<std::int8_t, 4>>(column[word * width]);
    const Index first = (word / mixed_stride * Int8Layout::group) + (word % mixed_stride);
    for (Index i = 0; i < 4; ++i) row[first + (i * mixed_stride)] = scale * static_cast<float>(bytes[i]);
  }
  rotate_row(row.data(), std::ssize(row), row.data());
  std::copy_n(row.begin(), matrix.layout.inputs, values);
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(round_values);
float cpu::quantize_row(const float* values, Index count, float* spare, std::int32_t* words) {
  return HWY_DYNAMIC_DISPATCH(round_values)(values, count, spare, words);
}

HWY_EXPORT(dequantize_values);
void cpu::dequantize_row(const Int8Matrix& matrix, Index output, float* values) {
  HWY_DYNAMIC_DISPATCH(dequantize_values)(matrix, output, values);
}

HWY_EXPORT(quantize_panel);
Tensor quantized(const Tensor& host, int threads) {
  if (host.dtype() == DType::int8) return host;
  const Int8Layout layout = Int8Layout::of(host.shape());
  Context ctx(Device::cpu(), {.pool = PoolPolicy::unpooled, .threads = 1});
  const auto words = std::make_shared<Tensor>(Tensor::empty(ctx, {layout.bytes() / 4}, DType::i32));
  const auto row_at = [&](Index row, float* spare) -> const float* {
    const InputView stored = InputView(host).from(row * layout.inputs);
    if (stored.type == DType::f32) return stored.f32();
    widen(stored, layout.inputs, spare);
    return spare;
  };
  parallel_for(threads, layout.panels(), [&](Index panel) {
    HWY_DYNAMIC_DISPATCH(quantize_panel)(row_at, layout, panel, words->data<std::int32_t>());
  });
  return Tensor::borrow({words, words->raw()}, host.shape(), DType::int8, Device::cpu());
}

}  // namespace asr::kernels
#endif

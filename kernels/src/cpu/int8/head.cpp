#include "cpu/int8/head.h"

#include <bit>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/int8/head.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/int8/bytes-inl.h"

using cpu::HeadRows;

constexpr Index head_size = Int8HeadLayout::head_size;
constexpr Index head_words = head_size / 4;
constexpr Index panel_width = Int8Layout::panel_width;

// The sums are taken about the first row, since keys can share an offset that is far above their spread.
void measure_channels(HeadRows& head) {
  constexpr int vectors = 4;
  constexpr Index prefetched_rows = 16;
  using Vectors = std::array<hn::Vec<Floats>, vectors>;
  const Real share = 1 / static_cast<float>(head.length);
  for (Index column = 0; column < head_size; column += vectors * lanes) {
    Vectors first;
    for (int j = 0; j < vectors; ++j) first[j] = Whole{column + (j * lanes)}.load(head.data).v;
    Vectors sums{};
    Vectors squares{};
    Vectors lowest = first;
    Vectors highest = first;
    for (Index i = 1; i < head.length; ++i) {
#pragma GCC unroll 4
      for (int j = 0; j < vectors; ++j) {
        const Whole at{column + (j * lanes)};
        __builtin_prefetch(head.row(i + prefetched_rows) + at.column, 0, 2);
        const Real x = at.load(head.row(i));
        sums[j] = (sums[j] + (x - first[j])).v;
        squares[j] = mul_add(x - first[j], x - first[j], squares[j]).v;
        lowest[j] = min(lowest[j], x).v;
        highest[j] = max(highest[j], x).v;
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < vectors; ++j) {
      const Whole at{column + (j * lanes)};
      const Real shift = share * sums[j];
      at.store(head.mean.data(), shift + first[j]);
      at.store(head.deviation.data(), sqrt(max((share * squares[j]) - (shift * shift), 0.0F)));
      at.store(head.lowest.data(), lowest[j]);
      at.store(head.highest.data(), highest[j]);
    }
  }
}

// The loops are short, so that the latencies of several rows overlap.
void round_columns(const HeadRows& rows, Index first, Index count, const cpu::HeadChannels& factors,
                   Strided<std::int32_t> words, float* scales) {
  alignas(64) std::array<float, panel_width * head_size> rotated;  // NOLINT(*-member-init): written first
  alignas(64) std::array<float, panel_width * head_words> packed;  // NOLINT(*-member-init)
  for (Index i = 0; i < count; ++i) {
    float* const own = &rotated[i * head_size];
    for (Whole at{0}; at.column < head_size; at.column += lanes)
      at.store(own, (at.load(rows.row(first + i)) - at.load(rows.mean.data())) * at.load(factors.data()));
    auto largest = hn::Zero(Integers());
    rotate_block<4>(own, own, largest);
    scales[i] = largest_lane(largest);
  }
  for (Index i = 0; i < count; ++i) {
    round_group(&rotated[i * head_size], inverse_scale(scales[i]),
                reinterpret_cast<std::int32_t*>(&packed[i * head_words]));
    scales[i] *= 1.0F / 127;
  }
  transpose_words({packed.data(), head_words}, count, head_words,
                  {reinterpret_cast<float*>(words.data), words.stride});
}

void pack_keys(const HeadRows& keys, const cpu::HeadChannels& factors, const cpu::Int8Head& head) {
  const Int8Layout layout = head.layout.keys();
  for (Index first = 0; first < layout.outputs; first += panel_width) {
    std::int32_t* const panel = head.data + (first / panel_width * layout.panel_words());
    std::int32_t* const corrections = panel + (head_words * panel_width);
    const Index count = std::clamp<Index>(keys.length - first, 0, panel_width);
    if (count < panel_width) std::fill_n(panel, layout.panel_words(), 0);
    round_columns(keys, first, count, factors, {panel, panel_width},
                  reinterpret_cast<float*>(corrections + panel_width));
    for (std::int32_t* words = panel; words < corrections; words += lanes)
      store_words(Word(hn::BitCast(Words(), hn::LoadU(Integers(), words))) ^ sign_bits, words);
    write_corrections(panel, head_words, corrections);
  }
}

void pack_values(const HeadRows& values, const cpu::Int8Head& head) {
  const float* const rows = values.row(0);
  const Index last = values.length - 1;
  for (Whole at{0}; at.column < head_size; at.column += lanes) {
    const Real lowest = at.load(values.lowest.data());
    const Real scale = (at.load(values.highest.data()) - lowest) * (1.0F / 254);
    const Real inverse = reciprocal(max(scale, 1e-30F));
    at.store(head.value_scales(), scale);
    // The mean passes on a NaN, which min and max may drop.
    at.store(head.value_offsets(), mul_add(scale, 127.0F, lowest) + (at.load(values.mean.data()) * 0.0F));
    for (Index first = 0; first < round_up(values.length, Int8Layout::panel_width); first += 4) {
      const auto rounded = [&](int byte) HWY_ATTR {
        const Real x = at.load(rows + (std::min(first + byte, last) * head_size));
        return ((x - lowest) * inverse) + (byte_rounder + 1);
      };
      store_words(pack_bytes(rounded) ^ sign_bits, head.values() + (first / 4 * head_size) + at.column);
    }
  }
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(measure_channels);
cpu::HeadRows::HeadRows(const float* first, Index count) : data(first), length(count) {
  HWY_DYNAMIC_DISPATCH(measure_channels)(*this);
}

HWY_EXPORT(round_columns);
void cpu::quantize_columns(const HeadRows& rows, Index first, Index count, const HeadChannels& factors,
                           Strided<std::int32_t> words, float* scales) {
  HWY_DYNAMIC_DISPATCH(round_columns)(rows, first, count, factors, words, scales);
}

HWY_EXPORT(pack_keys);
void cpu::quantize_keys(const HeadRows& keys, const HeadChannels& factors, const Int8Head& head) {
  HWY_DYNAMIC_DISPATCH(pack_keys)(keys, factors, head);
}

HWY_EXPORT(pack_values);
void cpu::quantize_values(const HeadRows& values, const Int8Head& head) {
  HWY_DYNAMIC_DISPATCH(pack_values)(values, head);
}

void run(cpu::Team& team, const QuantizeKvCache& args) {
  if (args.length == 0) return;
  cpu::HeadChannels ones;
  ones.fill(1);
  team.share(args.cache.heads, [&](cpu::Team&, Index index) {
    const Index start = index * args.cache.capacity * Int8HeadLayout::head_size;
    const cpu::Int8Head head = cpu::Int8Head::in(args.cache, args.slot, index);
    cpu::quantize_keys({args.keys + start, args.length}, ones, head);
    cpu::quantize_values({args.values + start, args.length}, head);
  });
}

}  // namespace asr::kernels
#endif

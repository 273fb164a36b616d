#pragma once

// Quantises the keys and values of one attention head.

#include <array>

#include "asr/kernels/int8_attention.h"
#include "cpu/int8/matrix.h"
#include "cpu/rows.h"
#include "cpu/team.h"

namespace asr::kernels::cpu {

/// A view of a head in an Int8HeadLayout. Its values are signed.
struct Int8Head {
  Int8Head(void* start, Int8HeadLayout sizes) : data(static_cast<std::int32_t*>(start)), layout(sizes) {}
  static Int8Head in(const KvCacheView& cache, Index slot, Index head) {
    const Int8HeadLayout layout{cache.capacity};
    return {static_cast<std::int32_t*>(cache.keys.data) + (((slot * cache.heads) + head) * layout.words()),
            layout};
  }

  Int8Matrix keys() const { return {data, layout.keys()}; }
  std::int32_t* values() const { return data + layout.values_start(); }
  float* value_scales() const { return reinterpret_cast<float*>(data + layout.scales_start()); }
  float* value_offsets() const { return value_scales() + Int8HeadLayout::head_size; }

  std::int32_t* data;
  Int8HeadLayout layout;
};

using HeadChannels = std::array<float, Int8HeadLayout::head_size>;

/// One head's queries, keys or values, [length, head_size], with the statistics of each channel.
struct HeadRows {
  HeadRows(const float* first, Index count);

  const float* row(Index index) const { return data + (index * Int8HeadLayout::head_size); }

  const float* data;
  Index length;
  HeadChannels mean{};
  HeadChannels deviation{};
  HeadChannels lowest{};
  HeadChannels highest{};
};

/// Quantises up to 64 rows as `quantize_row` would, after centring them and multiplying them by `factors`.
/// Each row becomes a column of `words`.
void quantize_columns(const HeadRows& rows, Index first, Index count, const HeadChannels& factors,
                      Strided<std::int32_t> words, float* scales);
/// Stores the centred keys, times `factors`, with a scale for each key.
void quantize_keys(const HeadRows& keys, const HeadChannels& factors, const Int8Head& head);
/// Stores the values, with a scale and an offset for each channel.
void quantize_values(const HeadRows& values, const Int8Head& head);

void int8_cross_attention(Team& team, const CrossAttentionStep& args);
void int8_head_scores(Team& team, const HeadScores& args);

}  // namespace asr::kernels::cpu

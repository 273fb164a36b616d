#pragma once

// Attention whose two products are in int8, for inference on the CPU.

#include <span>

#include "asr/kernels/cached_attention.h"
#include "asr/kernels/int8.h"

namespace asr::kernels {

/// The sizes of one head's keys and values in int8. The keys come first, as an int8 matrix. Then come the
/// values, [positions / 4, head_size] words of four positions each, and each channel's f32 scale and offset.
struct Int8HeadLayout {
  /// That of Whisper and wav2vec2. Heads of other sizes attend in f32.
  static constexpr Index head_size = Int8Layout::panel_width;

  constexpr Int8Layout keys() const { return {capacity, head_size}; }
  constexpr Index values_start() const { return keys().bytes() / 4; }
  constexpr Index scales_start() const {
    return values_start() + (round_up(capacity, Int8Layout::panel_width) / 4 * head_size);
  }
  constexpr Index words() const { return scales_start() + (2 * head_size); }

  Index capacity;
};

/// Several linear layers of one input, which is quantised only once. Each weight is int8 [width, width]. The
/// outputs' padding is not written.
struct Int8Projections {
  struct Projection {
    const void* weight;
    const float* bias;  // null if there is no bias
    float* y;
  };

  Frames frames;
  Index width;
  const float* x;
  std::span<const Projection> projections;
  /// If true, each y is [batch, heads, time, head_size].
  bool by_head;
};

/// Self-attention, with scores scaled by 1 / sqrt(head_size), and only the padding masked.
struct Int8Attention {
  Frames frames;
  Index heads;
  const float* queries;  // [batch, heads, time, head_size], as are the keys and the values
  const float* keys;
  const float* values;
  float* y;  // [batch, time, heads, head_size]
};

/// Fills one slot of an int8 cache for cross-attention. The cache's `keys` are [slots, heads]
/// Int8HeadLayouts, which hold the values too. The mean key is subtracted from every key, which changes all
/// of a query's scores alike.
struct QuantizeKvCache {
  KvCacheView cache;
  Index slot;
  Index length;
  const float* keys;  // [heads, capacity, head_size], as are the values
  const float* values;
};

void run(cpu::Team& team, const Int8Projections& args);
void run(cpu::Team& team, const Int8Attention& args);
void run(cpu::Team& team, const QuantizeKvCache& args);

}  // namespace asr::kernels

// Self-attention in int8. Each SIMD lane holds one query, so the softmax needs no shuffle, and its weights
// come out in the layout that the product with the values reads. As in FlashAttention, the keys go by in
// blocks. Each block's weights get their own scale, so that a sharp peak rounds away only its neighbours.

#include <cmath>

#include "cpu/int8/head.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/int8/attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/int8/bytes-inl.h"
#include "cpu/int8/dot-inl.h"

using cpu::HeadRows;
using cpu::Team;

constexpr Index panel_width = Int8Layout::panel_width;
constexpr Index head_size = Int8HeadLayout::head_size;
constexpr Index block_keys = 2 * panel_width;
constexpr int query_vectors = 2;
constexpr Index group_queries = query_vectors * lanes;
constexpr int tile_rows = lanes == 16 ? 8 : 4;
constexpr float masked_score = -1e30F;

using Tile = SumTile<tile_rows, query_vectors>;
using PerQuery = std::array<hn::Vec<Floats>, query_vectors>;

// An unnormalised attention probability: 254.5 * 2^x for x <= 0, within 0.2%, which is as close as a byte can
// hold it.
HWY_INLINE Real scaled_exp2(Real x) {
  const auto series = [](Real f)
                          HWY_ATTR { return mul_add(mul_add(f, 85.812828F, 167.37114F), f, 254.93825F); };
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
  constexpr int towards_floor = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
  const Real fraction = hn::Vec<Floats>{_mm512_reduce_ps(x.v.raw, towards_floor)};
  return hn::Vec<Floats>{_mm512_scalef_ps(series(fraction).v.raw, x.v.raw)};
#else
  x = max(x, -32.0F);
  const Real whole = hn::Floor(x.v);
  return series(x - whole) * power_of_two(whole);
#endif
}

// One head's operands. The means of the queries and the keys are taken out before they are rounded: the mean
// query's score with each key stays in f32, and the mean key changes no softmax. Each channel is also scaled
// to have the same spread in the queries as in the keys.
struct Operands {
  Operands(const Team& team, const HeadRows& own_queries, const HeadRows& keys)
      : length(keys.length),
        queries(own_queries),
        storage(team.scratch({Int8HeadLayout{length}.words()}, DType::i32)),
        head(storage.raw(), {length}),
        key_biases(round_up(length, panel_width), masked_score) {
    const float to_exponent = std::numbers::log2e_v<float> / std::sqrt(float{head_size});
    cpu::HeadChannels key_factors;
    for (Index i = 0; i < head_size; ++i) {
      const float ratio = (queries.deviation[i] + 1e-20F) / (keys.deviation[i] + 1e-20F);
      key_factors[i] = std::sqrt(std::clamp(ratio, 1e-6F, 1e6F));
      query_factors[i] = to_exponent / key_factors[i];
    }
    quantize_keys(keys, key_factors, head);
    for (Index key = 0; key < length; ++key) {
      key_biases[key] = to_exponent * sum_over(head_size, [&, row = keys.row(key)](auto at) HWY_ATTR {
                          return (at.load(row) - at.load(keys.mean.data())) * at.load(queries.mean.data());
                        });
    }
  }

  Index length;
  HeadRows queries;
  Tensor storage;
  cpu::Int8Head head;
  cpu::HeadChannels query_factors{};
  std::vector<float> key_biases;
};

// The attention of `group_queries` queries at a time. Its arrays have a column for each query.
template <class Dot>
class QueryGroup {
 public:
  explicit QueryGroup(const Operands& operands) : operands_(operands) {}

  void attend(Index first, Strided<float> y) {
    const Index count = std::min(group_queries, operands_.queries.length - first);
    quantize_columns(operands_.queries, first, count, operands_.query_factors,
                     {queries_.data(), group_queries}, query_scales_.data());
    for (Index i = 0; i < count; ++i) {
      for (Index column = 0; column < head_size; column += 16)
        __builtin_prefetch(y.data + (i * y.stride) + column, 1, 2);
    }
    outputs_.fill(0);
    largest_.fill(Real(masked_score).v);
    totals_.fill(Real(0.0F).v);
    for (Index key = 0; key < operands_.length; key += block_keys) {
      const Index keys = std::min(block_keys, round_up<Index>(operands_.length - key, 8));
      add_block(key, keys, score(key, keys));
    }
    for (int j = 0; j < query_vectors; ++j) {
      const Whole at{j * lanes};
      const Real inverse = reciprocal(totals_[j]);
      for (Index i = 0; i < head_size; ++i) {
        float* const row = outputs_.data() + (i * group_queries);
        at.store(row, mul_add(at.load(row) * inverse, operands_.head.value_scales()[i],
                              operands_.head.value_offsets()[i]));
      }
    }
    transpose_words({outputs_.data(), group_queries}, head_size, count, y);
  }

 private:
  // Writes a block's scores as base-2 logits, and returns each query's largest.
  HWY_NOINLINE PerQuery score(Index first, Index count) {
    const cpu::Int8Matrix keys = operands_.head.keys();
    PerQuery largest;
    largest.fill(Real(masked_score).v);
    for (Index key = first; key < first + count; key += tile_rows) {
      const Index panel = key / panel_width;
      const Index place = key % panel_width;
      const std::int32_t* const corrections = keys.corrections(panel) + place;
      const float* const scales = keys.scales(panel) + place;
      const float* const biases = &operands_.key_biases[key];
      float* const to = scores_.data() + ((key - first) * group_queries);
      Tile sums;
      for_each_sum<tile_rows, query_vectors>(
          [&](int i, int j) HWY_ATTR { sums[i][j] = hn::Set(Integers(), corrections[i]); });
      add_products<Dot, UnsignedSide::vectors, tile_rows, query_vectors>(
          {keys.panel(panel) + place, 1, panel_width}, queries_.data(), group_queries, head_size / 4, sums,
          [] {});
      for_each_sum<tile_rows, query_vectors>([&](int i, int j) HWY_ATTR {
        const Whole at{j * lanes};
        const Real own = mul_add(to_real(sums[i][j]) * scales[i], at.load(query_scales_.data()), biases[i]);
        at.store(to + (i * group_queries), own);
        largest[j] = max(largest[j], own).v;
      });
    }
    return largest;
  }

  // Rounds a block's weights to bytes, and adds its weighted values to the outputs. The softmax is normalised
  // by the sum of the rounded weights.
  HWY_NOINLINE void add_block(Index first, Index count, const PerQuery& largest) {
    PerQuery old_factors;
    PerQuery new_factors;
    for (int j = 0; j < query_vectors; ++j) {
      const Whole at{j * lanes};
      const Real peak = largest[j];
      const float* scores = scores_.data();
      std::int32_t* const weights = weights_.data() + at.column;
      Sums total = hn::Zero(Integers());
      for (Index word = 0; word < count / 4; ++word, scores += 4 * group_queries) {
        const Word four = pack_bytes([&](int i) HWY_ATTR {
          return scaled_exp2(at.load(scores + (i * group_queries)) - peak) + byte_rounder;
        });
        store_words(four, weights + (word * group_queries));
        Dot::add(total, Dot::as_unsigned(hn::BitCast(Integers(), four.v)),
                 Dot::as_signed(hn::Set(Integers(), 0x01010101)));
      }
      const Real overall = max(largest_[j], peak);
      old_factors[j] = bounded_exp((Real(largest_[j]) - overall) * std::numbers::ln2_v<float>).v;
      new_factors[j] = bounded_exp((peak - overall) * std::numbers::ln2_v<float>).v;
      totals_[j] = mul_add(to_real(total), new_factors[j], Real(totals_[j]) * old_factors[j]).v;
      largest_[j] = overall.v;
    }
    const std::int32_t* const values = operands_.head.values() + (first / 4 * head_size);
    for (Index channel = 0; channel < head_size; channel += tile_rows) {
      float* const outputs = outputs_.data() + (channel * group_queries);
      Tile sums;
      for_each_sum<tile_rows, query_vectors>([&](int i, int j)
                                                 HWY_ATTR { sums[i][j] = hn::Zero(Integers()); });
      add_products<Dot, UnsignedSide::vectors, tile_rows, query_vectors>(
          {values + channel, 1, head_size}, weights_.data(), group_queries, count / 4, sums, [] {});
      for_each_sum<tile_rows, query_vectors>([&](int i, int j) HWY_ATTR {
        const Whole at{(i * group_queries) + (j * lanes)};
        at.store(outputs, mul_add(to_real(sums[i][j]), new_factors[j], at.load(outputs) * old_factors[j]));
      });
    }
  }

  template <class T, Index rows>
  using Columns = std::array<T, rows * group_queries>;

  alignas(64) Columns<float, block_keys> scores_{};
  Columns<float, head_size> outputs_{};
  Columns<std::int32_t, head_size / 4> queries_{};
  Columns<std::int32_t, block_keys / 4> weights_{};
  Columns<float, 1> query_scales_{};
  PerQuery largest_{};
  PerQuery totals_{};
  const Operands& operands_;
};

void attend_in_int8(Team& team, const Int8Attention& args) {
  const Frames& frames = args.frames;
  const Index width = args.heads * head_size;
  team.share(frames.batch * args.heads, [&](Team& member, Index task) HWY_ATTR {
    const Index utterance = task / args.heads;
    const Index length = frames.lengths[utterance];
    if (length == 0) return;
    const Index start = task * frames.time * head_size;
    const HeadRows queries(args.queries + start, length);
    const Operands operands(member, queries, {args.keys + start, length});
    quantize_values({args.values + start, length}, operands.head);
    float* const y = args.y + (utterance * frames.time * width) + (task % args.heads * head_size);
    const auto timed = member.time_matmul(length, head_size, 2 * length);
    with_dot([&]<class Dot>(Dot) HWY_ATTR {
      QueryGroup<Dot> group(operands);
      for (Index first = 0; first < length; first += group_queries)
        group.attend(first, {y + (first * width), width});
    });
  });
  zero_padding(team, frames, width, args.y);
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(Int8Attention, attend_in_int8)

}  // namespace asr::kernels
#endif

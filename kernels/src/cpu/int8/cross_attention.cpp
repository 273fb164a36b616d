// One-query attention over an int8 cache. It is bound by memory, so the rows that share a slot take each head
// together, while it is in the core's cache.

#include <cmath>

#include "cpu/int8/head.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/int8/cross_attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/int8/dot-inl.h"
#include "cpu/softmax-inl.h"

using cpu::Int8Head;
using cpu::Team;

constexpr Index head_size = Int8HeadLayout::head_size;
constexpr Index panel_width = Int8Layout::panel_width;

// Prefetches a stream of rows of 64 words, some way ahead of its reader.
struct StreamPrefetcher {
  const std::int32_t* next;

  HWY_INLINE void operator()() {
    constexpr Index distance = 1024;
    for (Index word = 0; word < panel_width; word += 16) __builtin_prefetch(next + distance + word, 0, 2);
    next += panel_width;
  }
};

// Writes a query's scaled scores with the first `length` keys, and the rest of their last panel.
template <class Dot>
void score_keys(const Int8Head& head, const float* query, Index length, float* scores) {
  constexpr int vectors = Dot::max_vectors;
  std::array<float, head_size> spare;             // NOLINT(*-member-init): written first
  std::array<std::int32_t, head_size / 4> words;  // NOLINT(*-member-init)
  const float scale = cpu::quantize_row(query, head_size, spare.data(), words.data()) /
                      std::sqrt(static_cast<float>(head_size));
  const cpu::Int8Matrix keys = head.keys();
  for (Index key = 0; key < round_up(length, panel_width); key += vectors * lanes) {
    const Index panel = key / panel_width;
    const Index place = key % panel_width;
    SumTile<1, vectors> sums;
    for (int j = 0; j < vectors; ++j)
      sums[0][j] = hn::LoadU(Integers(), keys.corrections(panel) + place + (j * lanes));
    add_products<Dot, UnsignedSide::broadcast, 1, vectors>({words.data(), 0, 1}, keys.panel(panel) + place,
                                                           panel_width, head_size / 4, sums,
                                                           StreamPrefetcher{keys.panel(panel)});
    for (int j = 0; j < vectors; ++j) {
      const Whole at{j * lanes};
      at.store(scores + key, to_real(sums[0][j]) * at.load(keys.scales(panel) + place) * scale);
    }
  }
}

// Turns scores into attention weights, and returns their sum. Each weight has 16 bits, of which `bytes`
// gets the high halves and then the low ones: in 8 bits, attention that is spread thin would round to zero.
float softmax_to_bytes(float* scores, Index length, std::uint8_t* bytes) {
  const Index padded = round_up(length, panel_width);
  const float largest = largest_of(scores, length);
  std::fill(scores + length, scores + padded, -1e30F);
  const hn::Rebind<std::uint8_t, Integers> narrow;
  Real total = 0.0F;
  for (Whole at{0}; at.column < padded; at.column += lanes) {
    const Real weight = nearest(bounded_exp(at.load(scores) - largest) * 65535.0F);
    const Sums whole = hn::ConvertTo(Integers(), weight.v);
    hn::StoreU(hn::DemoteTo(narrow, hn::ShiftRight<8>(whole)), narrow, bytes + at.column);
    hn::StoreU(hn::DemoteTo(narrow, hn::And(whole, hn::Set(Integers(), 0xFF))), narrow,
               bytes + padded + at.column);
    total = total + weight;
  }
  return sum_of_lanes(total);
}

template <class Dot>
void weigh_values(const Int8Head& head, const std::int32_t* weights, Index words, float total, float* y) {
  constexpr int vectors = Dot::max_vectors;
  for (Index channel = 0; channel < head_size; channel += vectors * lanes) {
    SumTile<2, vectors> sums;
    for_each_sum<2, vectors>([&](int i, int j) HWY_ATTR { sums[i][j] = hn::Zero(Integers()); });
    add_products<Dot, UnsignedSide::broadcast, 2, vectors>({weights, words, 1}, head.values() + channel,
                                                           head_size, words, sums,
                                                           StreamPrefetcher{head.values()});
    for (int j = 0; j < vectors; ++j) {
      const Whole at{channel + (j * lanes)};
      const Real mean = mul_add(to_real(sums[0][j]), 256.0F, to_real(sums[1][j])) * (1 / total);
      at.store(y, mul_add(mean, at.load(head.value_scales()), at.load(head.value_offsets())));
    }
  }
}

void attend_to_cache(Team& team, const CrossAttentionStep& args) {
  const KvCacheView& cache = args.cache;
  std::vector<Index> starts;
  for (Index row = 0; row <= args.rows; ++row) {
    if (row == 0 || row == args.rows || args.slots[row] != args.slots[row - 1]) starts.push_back(row);
  }
  team.share((std::ssize(starts) - 1) * cache.heads, [&](Team& member, Index task) HWY_ATTR {
    const Index first = starts[task / cache.heads];
    const Int8Head head = Int8Head::in(cache, args.slots[first], task % cache.heads);
    const Index length = args.frames.lengths[args.slots[first]];
    const Index padded = round_up(length, panel_width);
    const Tensor scratch = member.scratch({padded + (padded / 2)});
    float* const scores = scratch.data();
    auto* const weights = reinterpret_cast<std::int32_t*>(scores + padded);
    const Index column = task % cache.heads * head_size;
    for (Index row = first; row < starts[(task / cache.heads) + 1]; ++row) {
      const float* const query = args.queries.values.f32() + (row * args.queries.stride) + column;
      const Index output = (row * cache.width()) + column;
      if (args.kept_queries != nullptr) std::copy_n(query, head_size, args.kept_queries + output);
      std::fill_n(args.y.f32() + output, head_size, 0.0F);
      if (length == 0) continue;
      with_dot([&]<class Dot>(Dot) HWY_ATTR {
        score_keys<Dot>(head, query, length, scores);
        const float total = softmax_to_bytes(scores, length, reinterpret_cast<std::uint8_t*>(weights));
        weigh_values<Dot>(head, weights, padded / 4, total, args.y.f32() + output);
      });
    }
  });
}

void score_in_cache(Team& team, const HeadScores& args) {
  const KvCacheView& cache = args.cache;
  team.split(args.rows, 16, [&](Team& member, Index begin, Index end) HWY_ATTR {
    const Tensor scores = member.scratch({round_up(args.length, panel_width)});
    for (Index row = begin; row < end; ++row) {
      with_dot([&]<class Dot>(Dot) HWY_ATTR {
        score_keys<Dot>(Int8Head::in(cache, args.slots[row], args.head),
                        args.queries + (row * cache.width()) + (args.head * head_size), args.length,
                        scores.data());
      });
      std::copy_n(scores.data(), args.length, args.scores + (row * args.length));
    }
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

HWY_EXPORT(attend_to_cache);
void cpu::int8_cross_attention(Team& team, const CrossAttentionStep& args) {
  HWY_DYNAMIC_DISPATCH(attend_to_cache)(team, args);
}

HWY_EXPORT(score_in_cache);
void cpu::int8_head_scores(Team& team, const HeadScores& args) {
  HWY_DYNAMIC_DISPATCH(score_in_cache)(team, args);
}

}  // namespace asr::kernels
#endif

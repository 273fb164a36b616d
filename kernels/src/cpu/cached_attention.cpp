// One-query attention on the CPU. It is memory-bound, so a task takes as many of a row's heads as it can, and
// reads the cache in order.

#include "asr/kernels/cached_attention.h"

#include <cmath>

#include "asr/core/units.h"
#include "cpu/int8/head.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/cached_attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/softmax-inl.h"

using cpu::Team;

// Some neighbouring heads of one row.
struct Task {
  Index row;
  Index heads;
  Index column;  // where the first head starts
  Index width;
};

void for_each_task(Team& team, const KvCacheView& cache, Index rows,
                   FunctionRef<void(Team& member, const Task& task)> body) {
  if (rows == 0) return;
  const Index parts = team.size() == 1 ? 1 : std::min(cache.heads, divide_up(Index{2} * team.size(), rows));
  team.share(rows * parts, [&](Team& member, Index index) {
    const Index first = cache.heads * (index % parts) / parts;
    const Index count = (cache.heads * ((index % parts) + 1) / parts) - first;
    body(member, {index / parts, count, first * cache.head_size, count * cache.head_size});
  });
}

float score_scale(const KvCacheView& cache) { return 1 / std::sqrt(static_cast<float>(cache.head_size)); }

// `offset_of(position)` is where a position's key and value start in the cache.
template <class Offset>
HWY_INLINE void attend(const Team& team, const KvCacheView& cache, const Task& task, const float* queries,
                       Index length, const Offset& offset_of, float* y) {
  constexpr Index prefetched_positions = 4;
  const Index size = cache.head_size;
  std::fill_n(y, task.width, 0.0F);
  if (length == 0) return;
  const Tensor scratch = team.scratch({task.heads, length});
  float* const weights = scratch.data();
  // Calls `body(weight, head's offset, head's cached values, the same of a later position)`.
  const auto sweep = [&](const float* cached, const auto& body) HWY_ATTR {
    for (Index position = 0; position < length; ++position) {
      const float* own = cached + offset_of(position) + task.column;
      const float* later =
          cached + offset_of(std::min(position + prefetched_positions, length - 1)) + task.column;
      for (Index head = 0; head < task.heads; ++head)
        body(weights[(head * length) + position], head * size, own + (head * size), later + (head * size));
    }
  };
  sweep(cache.keys.f32(), [=](float& score, Index start, const float* key, const float* later) HWY_ATTR {
    score = sum_over(size, [=](auto at) HWY_ATTR {
      __builtin_prefetch(later + at.column);
      return at.load(queries + start) * at.load(key);
    });
  });
  for (float* row = weights; row < weights + (task.heads * length); row += length) {
    const float largest = largest_of(row, length);
    const float sum = sum_over(length, [=, scale = score_scale(cache)](auto at) HWY_ATTR {
      const Real weight = exp((at.load(row) - largest) * scale);
      at.store(row, weight);
      return weight;
    });
    for_each_vector(length, [=](auto at) HWY_ATTR { at.store(row, at.load(row) * (1 / sum)); });
  }
  sweep(cache.values.f32(), [=](float weight, Index start, const float* value, const float* later) HWY_ATTR {
    for_each_vector(size, [=](auto at) HWY_ATTR {
      __builtin_prefetch(later + at.column);
      at.store(y + start, mul_add(at.load(value), weight, at.load(y + start)));
    });
  });
}

const float* part_of(const ProjectedRows& rows, const Task& task) {
  return rows.values.f32() + (task.row * rows.stride) + task.column;
}

void self_attention_step(Team& team, const SelfAttentionStep& args) {
  const KvCacheView& cache = args.cache;
  for_each_task(team, cache, args.rows, [&](Team& member, const Task& task) HWY_ATTR {
    const auto offset_of = [&, slots = args.slots + (task.row * cache.capacity)](Index position) {
      return ((position * cache.slots) + slots[position]) * cache.width();
    };
    const Index own = offset_of(args.position) + task.column;
    std::copy_n(part_of(args.keys, task), task.width, cache.keys.f32() + own);
    std::copy_n(part_of(args.values, task), task.width, cache.values.f32() + own);
    attend(member, cache, task, part_of(args.queries, task), args.position + 1, offset_of,
           args.y.f32() + (task.row * cache.width()) + task.column);
  });
}

void cross_attention_step(Team& team, const CrossAttentionStep& args) {
  if (args.cache.keys.type == DType::int8) {
    int8_cross_attention(team, args);
    return;
  }
  const KvCacheView& cache = args.cache;
  for_each_task(team, cache, args.rows, [&](Team& member, const Task& task) HWY_ATTR {
    const Index slot = args.slots[task.row];
    const Index output = (task.row * cache.width()) + task.column;
    const float* const queries = part_of(args.queries, task);
    if (args.kept_queries != nullptr) std::copy_n(queries, task.width, args.kept_queries + output);
    const auto offset_of = [first = slot * cache.capacity, width = cache.width()](Index position) {
      return (first + position) * width;
    };
    attend(member, cache, task, queries, args.frames.lengths[slot], offset_of, args.y.f32() + output);
  });
}

// A block of keys stays in the L1 cache while the rows, which mostly share their slot, go by.
void head_scores(Team& team, const HeadScores& args) {
  if (args.cache.keys.type == DType::int8) {
    int8_head_scores(team, args);
    return;
  }
  constexpr Index block = 8;
  const KvCacheView& cache = args.cache;
  const Index width = cache.width();
  const Index column = args.head * cache.head_size;
  const float scale = score_scale(cache);
  team.split(args.rows, 16, [&](Team&, Index begin, Index end) HWY_ATTR {
    for (Index first = 0; first < args.length; first += block) {
      for (Index row = begin; row < end; ++row) {
        const float* query = args.queries + (row * width) + column;
        for (Index position = first; position < std::min(first + block, args.length); ++position) {
          const float* key =
              cache.keys.f32() + (((args.slots[row] * cache.capacity) + position) * width) + column;
          args.scores[(row * args.length) + position] =
              scale *
              sum_over(cache.head_size, [=](auto at) HWY_ATTR { return at.load(query) * at.load(key); });
        }
      }
    }
  });
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(SelfAttentionStep, self_attention_step)
ASR_CPU_KERNEL(CrossAttentionStep, cross_attention_step)
ASR_CPU_KERNEL(HeadScores, head_scores)

}  // namespace asr::kernels
#endif

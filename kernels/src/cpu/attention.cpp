// A thread takes one head of one utterance, a block of queries at a time against all the keys.

#include "asr/kernels/attention.h"

#include <cmath>

#include "asr/core/random.h"
#include "asr/core/units.h"
#include "cpu/rows.h"
#include "cpu/team.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/attention.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace asr::kernels::HWY_NAMESPACE {
namespace {

#include "cpu/small_product-inl.h"
#include "cpu/softmax-inl.h"
#include "math/activations-inl.h"
#include "math/pointwise-inl.h"

using cpu::Team;

constexpr Index block_queries = Index{4} * held_rows;

// One head of one utterance, and its dense copies. Rows of those are padded to whole vectors with zeros.
class Head {
 public:
  Head(const Team& team, const Attention& op, Index task)
      : team_(team), op_(op), utterance_(task / op.heads), head_(task % op.heads), task_(task) {}

  Index length() const { return op_.frames.lengths[utterance_]; }
  Index padded_length() const { return round_up(length(), lanes); }
  Index padded_size() const { return round_up(op_.head_size, lanes); }
  float scale() const { return 1 / std::sqrt(static_cast<float>(op_.head_size)); }
  Index offset(Index time) const {
    return (((utterance_ * op_.frames.time) + time) * width()) + (head_ * op_.head_size);
  }
  Index log_sum_offset(Index time) const { return (task_ * op_.frames.time) + time; }

  Left block(const float* array, Index first, Index count) const {
    return {array + offset(first), count, op_.head_size, width()};
  }
  // [length, padded_size]
  Tensor rows(const float* array) const {
    Tensor copy = team_.zeros({length(), padded_size()});
    float* const to = copy.data();
    for (Index time = 0; time < length(); ++time)
      std::copy_n(array + offset(time), op_.head_size, to + (time * padded_size()));
    return copy;
  }
  Tensor centred_keys() const {
    Tensor keys = rows(op_.keys);
    float* const first = keys.data();
    for (Index time = length() - 1; time >= 0; --time) {
      float* const key = first + (time * padded_size());
      for_each_vector(padded_size(), [=](auto at) HWY_ATTR { at.store(key, at.load(key) - at.load(first)); });
    }
    return keys;
  }
  // [head_size, padded_length], from such rows.
  Tensor columns(const Tensor& rows) const {
    Tensor copy = team_.zeros({op_.head_size, padded_length()});
    transpose_words({rows.data(), padded_size()}, length(), op_.head_size, {copy.data(), padded_length()});
    return copy;
  }
  // array += `count` padded rows; nothing if it is null.
  void add_to(float* array, Index first, Index count, const float* rows) const {
    for (Index i = 0; array != nullptr && i < count; ++i) {
      float* const to = array + offset(first + i);
      add_rows(to, rows + (i * padded_size()), op_.head_size, to);
    }
  }

  // Calls `body(at, drop)` across a query's keys, `drop` applying the dropout there.
  template <class Body>
  HWY_INLINE void for_each_key(Index query, const Body& body) const {
    const FrameMask mask(op_.mask, utterance_, query);
    const Word columns = (Word(hn::Iota(Words(), 0)) * static_cast<std::uint32_t>(op_.heads)) +
                         static_cast<std::uint32_t>(head_);
    for_each_vector(length(), [&, heads = op_.heads](auto at) HWY_ATTR {
      const Word column = columns + static_cast<std::uint32_t>(at.column * heads);
      body(at, [=](Real x) HWY_ATTR { return mask.apply(x, column); });
    });
  }

 private:
  Index width() const { return op_.heads * op_.head_size; }

  const Team& team_;
  const Attention& op_;
  Index utterance_;
  Index head_;
  Index task_;
};

void attend(const Team& team, const AttentionForward& args, const Head& head) {
  const Attention& op = args.op;
  const Index stride = head.padded_length();
  const float scale = head.scale();
  const Tensor keys = head.columns(head.centred_keys());
  const Tensor values = head.rows(op.values);
  const Tensor weights = team.scratch({block_queries, stride});
  const Tensor results = team.scratch({block_queries, head.padded_size()});
  std::array<float, block_queries> sums{};
  for (Index first = 0; first < head.length(); first += block_queries) {
    const Index count = std::min(block_queries, head.length() - first);
    multiply_small(team, head.block(op.queries, first, count), keys.data(), stride, false, weights.data());
    for (Index i = 0; i < count; ++i) {
      float* const row = weights.data() + (i * stride);
      const float largest = largest_of(row, head.length());
      Real sum = 0.0F;
      head.for_each_key(first + i, [&](auto at, auto drop) HWY_ATTR {
        const Real weight = exp((at.load(row) - largest) * scale);
        sum = sum + at.or_else(weight, 0.0F);
        at.store(row, drop(weight));
      });
      sums[i] = sum_of_lanes(sum);
      args.log_sums[head.log_sum_offset(first + i)] = (largest * scale) + std::log(sums[i]);
    }
    multiply_small(team, {weights.data(), count, head.length(), stride}, values.data(), head.padded_size(),
                   false, results.data());
    for (Index i = 0; i < count; ++i) {
      const float* from = results.data() + (i * head.padded_size());
      float* const y = args.y + head.offset(first + i);
      for_each_vector(op.head_size,
                      [=, inverse = 1 / sums[i]](auto at) HWY_ATTR { at.store(y, at.load(from) * inverse); });
    }
  }
}

// With p the weights, a score's gradient is p * (dropout(dy . v) - dy . y).
void attend_backward(const Team& team, const AttentionBackward& args, const Head& head) {
  const Attention& op = args.op;
  const Index length = head.length();
  const Index stride = head.padded_length();
  const Index size = head.padded_size();
  const float scale = head.scale();
  const Tensor keys = head.centred_keys();
  const Tensor key_columns = head.columns(keys);
  const Tensor value_columns = head.columns(head.rows(op.values));
  const Tensor queries = head.rows(op.queries);
  const Tensor dy = head.rows(args.dy);
  const Tensor weights = team.scratch({block_queries, stride});
  const Tensor dscores = team.scratch({block_queries, stride});
  const Tensor dqueries = team.scratch({block_queries, size});
  const Tensor dkeys = team.scratch({length, size});
  const Tensor dvalues = team.scratch({length, size});
  for (Index first = 0; first < length; first += block_queries) {
    const Index count = std::min(block_queries, length - first);
    multiply_small(team, head.block(op.queries, first, count), key_columns.data(), stride, false,
                   weights.data());
    multiply_small(team, head.block(args.dy, first, count), value_columns.data(), stride, false,
                   dscores.data());
    for (Index i = 0; i < count; ++i) {
      float* const row = weights.data() + (i * stride);
      float* const drow = dscores.data() + (i * stride);
      const Index offset = head.offset(first + i);
      const float mean = sum_over(op.head_size, [&](auto at) HWY_ATTR {
        return at.load(args.dy + offset) * at.load(args.y + offset);
      });
      const float log_sum = args.log_sums[head.log_sum_offset(first + i)];
      head.for_each_key(first + i, [=](auto at, auto drop) HWY_ATTR {
        const Real weight = exp(mul_add(at.load(row), scale, -log_sum));
        const Real kept = drop(weight);
        at.store(row, kept);
        at.store(drow, ((kept * at.load(drow)) - (weight * mean)) * scale);
      });
    }
    const Left slopes{dscores.data(), count, length, stride};
    multiply_small(team, Left{weights.data(), count, length, stride}.transposed(), dy.data() + (first * size),
                   size, first > 0, dvalues.data());
    multiply_small(team, slopes.transposed(), queries.data() + (first * size), size, first > 0, dkeys.data());
    multiply_small(team, slopes, keys.data(), size, false, dqueries.data());
    head.add_to(args.dqueries, first, count, dqueries.data());
  }
  head.add_to(args.dkeys, 0, length, dkeys.data());
  head.add_to(args.dvalues, 0, length, dvalues.data());
}

template <class Args>
void for_each_head(Team& team, const Args& args, void (*body)(const Team&, const Args&, const Head&)) {
  team.share(args.op.frames.batch * args.op.heads, [&](Team& member, Index task) {
    if (const Head head(member, args.op, task); head.length() > 0) body(member, args, head);
  });
}

void attention_forward(Team& team, const AttentionForward& args) {
  for_each_head(team, args, attend);
  cpu::zero_padding(args.op.frames, args.op.heads * args.op.head_size, args.y);
}

void attention_backward(Team& team, const AttentionBackward& args) {
  for_each_head(team, args, attend_backward);
}

}  // namespace
}  // namespace asr::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace asr::kernels {

ASR_CPU_KERNEL(AttentionForward, attention_forward)
ASR_CPU_KERNEL(AttentionBackward, attention_backward)

}  // namespace asr::kernels
#endif

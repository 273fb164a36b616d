// Multi-head attention on the CPU. Each task is one head of one utterance, and scores a block of queries at a
// time against all the keys.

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

#include "cpu/gemm/small_gemm-inl.h"
#include "cpu/softmax-inl.h"
#include "math/activations-inl.h"
#include "math/pointwise-inl.h"

using cpu::Team;

constexpr Index block_queries = Index{4} * register_rows;

// The query side or the key side of one head of one utterance. Rows of its contiguous copies are zero-padded
// to whole SIMD vectors.
class Side {
 public:
  Side(const Team& team, const Attention& op, const Frames& frames, Index task)
      : team_(team),
        size_(op.head_size),
        width_(op.heads * op.head_size),
        length_(frames.lengths[task / op.heads]),
        start_((task / op.heads * frames.time * width_) + (task % op.heads * size_)) {}

  Index length() const { return length_; }
  Index padded_length() const { return round_up(length_, lanes); }
  Index padded_size() const { return round_up(size_, lanes); }
  Index offset(Index time) const { return start_ + (time * width_); }

  LeftOperand block(const float* array, Index first, Index count) const {
    return {array + offset(first), count, size_, width_};
  }

  // A contiguous copy of this head's rows of `array`, [length, padded_size].
  Tensor rows(const float* array) const {
    Tensor copy = team_.zeros({length_, padded_size()});
    float* const to = copy.data();
    for (Index time = 0; time < length_; ++time)
      std::copy_n(array + offset(time), size_, to + (time * padded_size()));
    return copy;
  }

  // Like `rows`, with the first row subtracted from every row.
  Tensor centred_rows(const float* array) const {
    Tensor copy = rows(array);
    float* const first = copy.data();
    for (Index time = length_ - 1; time >= 0; --time) {
      float* const row = first + (time * padded_size());
      for_each_vector(padded_size(), [=](auto at) HWY_ATTR { at.store(row, at.load(row) - at.load(first)); });
    }
    return copy;
  }

  // The transpose of the result of `rows`, [head_size, padded_length].
  Tensor columns(const Tensor& rows) const {
    Tensor copy = team_.zeros({size_, padded_length()});
    transpose_words({rows.data(), padded_size()}, length_, size_, {copy.data(), padded_length()});
    return copy;
  }

  // Adds `count` padded rows to this head's part of `array`, unless `array` is null.
  void add_to(float* array, Index first, Index count, const float* rows) const {
    for (Index i = 0; array != nullptr && i < count; ++i) {
      float* const to = array + offset(first + i);
      add_rows(to, rows + (i * padded_size()), size_, to);
    }
  }

 private:
  const Team& team_;
  Index size_;
  Index width_;
  Index length_;
  Index start_;
};

// The attention problem for one head of one utterance.
class Head {
 public:
  Head(const Team& team, const Attention& op, Index task)
      : queries(team, op, op.queries, task),
        keys(team, op, op.keys, task),
        op_(op),
        task_(task),
        dropout_(op.mask, task / op.heads, task % op.heads) {}

  // The query's row in [batch, heads, queries.time, ...] arrays.
  Index row_of(Index query) const { return (task_ * op_.queries.time) + query; }

  Index keys_seen(Index query) const {
    return op_.causal ? std::min(keys.length(), query + op_.query_offset + 1) : keys.length();
  }

  // Calls `body(offset, key, count)` for the range of a query's relative-position scores whose keys exist,
  // unless that range is empty.
  template <class Body>
  void with_relative_scores(Index query, const Body& body) const {
    const Index start = query + op_.query_offset - op_.relative.before;
    const Index first = std::max<Index>(start, 0);
    const Index end = std::min(start + op_.relative.span, keys_seen(query));
    if (first < end) body((row_of(query) * op_.relative.span) + first - start, first, end - first);
  }

  void add_relative_scores(Index query, float* scores) const {
    with_relative_scores(query, [&](Index offset, Index key, Index count) {
      add_rows(scores + key, op_.relative.values + offset, count, scores + key);
    });
  }

  // Calls `body(at, drop)` for each SIMD vector of the keys that a query attends to. `drop` applies their
  // dropout mask.
  template <class Body>
  HWY_INLINE void for_each_key(Index query, const Body& body) const {
    const Word lane = hn::Iota(Words(), 0);
    for_each_vector(keys_seen(query), [&, dropout = dropout_](auto at) HWY_ATTR {
      const Word key = lane + static_cast<std::uint32_t>(at.column);
      body(at, [=](Real x) HWY_ATTR { return dropout.apply(x, static_cast<std::uint32_t>(query), key); });
    });
  }

  void clear_unseen(Index query, float* row) const {
    std::fill(row + keys_seen(query), row + keys.length(), 0.0F);
  }

  Side queries;
  Side keys;

 private:
  const Attention& op_;
  Index task_;
  AttentionDropout dropout_;
};

void attend(const Team& team, const AttentionForward& args, const Head& head) {
  const Index stride = head.keys.padded_length();
  const Index size = head.keys.padded_size();
  const float scale = args.op.scale;
  const Tensor keys = head.keys.columns(head.keys.centred_rows(args.inputs.keys));
  const Tensor values = head.keys.rows(args.inputs.values);
  const Tensor weights = team.scratch({block_queries, stride});
  const Tensor results = team.scratch({block_queries, size});
  std::array<float, block_queries> sums{};
  for (Index first = 0; first < head.queries.length(); first += block_queries) {
    const Index count = std::min(block_queries, head.queries.length() - first);
    multiply_small(team, head.queries.block(args.inputs.queries, first, count), keys.data(), stride, false,
                   weights.data());
    for (Index i = 0; i < count; ++i) {
      float* const row = weights.data() + (i * stride);
      head.add_relative_scores(first + i, row);
      const float largest = largest_of(row, head.keys_seen(first + i));
      Real sum = 0.0F;
      head.for_each_key(first + i, [&](auto at, auto drop) HWY_ATTR {
        const Real weight = exp((at.load(row) - largest) * scale);
        sum = sum + at.or_else(weight, 0.0F);
        at.store(row, drop(weight));
      });
      head.clear_unseen(first + i, row);
      sums[i] = sum_of_lanes(sum);
      args.log_sums[head.row_of(first + i)] = (largest * scale) + std::log(sums[i]);
    }
    multiply_small(team, {weights.data(), count, head.keys.length(), stride}, values.data(), size, false,
                   results.data());
    for (Index i = 0; i < count; ++i) {
      const float* from = results.data() + (i * size);
      float* const y = args.y + head.queries.offset(first + i);
      for_each_vector(args.op.head_size,
                      [=, inverse = 1 / sums[i]](auto at) HWY_ATTR { at.store(y, at.load(from) * inverse); });
    }
  }
}

// With p the attention weights, a score's gradient is p * (dropout(dy . v) - dy . y).
void attend_backward(const Team& team, const AttentionBackward& args, const Head& head) {
  const Index length = head.keys.length();
  const Index stride = head.keys.padded_length();
  const Index size = head.keys.padded_size();
  const float scale = args.op.scale;
  const Tensor keys = head.keys.centred_rows(args.inputs.keys);
  const Tensor key_columns = head.keys.columns(keys);
  const Tensor value_columns = head.keys.columns(head.keys.rows(args.inputs.values));
  const Tensor queries = head.queries.rows(args.inputs.queries);
  const Tensor dy = head.queries.rows(args.dy);
  const Tensor weights = team.scratch({block_queries, stride});
  const Tensor dscores = team.scratch({block_queries, stride});
  const Tensor dqueries = team.scratch({block_queries, size});
  const Tensor dkeys = team.scratch({length, size});
  const Tensor dvalues = team.scratch({length, size});
  for (Index first = 0; first < head.queries.length(); first += block_queries) {
    const Index count = std::min(block_queries, head.queries.length() - first);
    multiply_small(team, head.queries.block(args.inputs.queries, first, count), key_columns.data(), stride,
                   false, weights.data());
    multiply_small(team, head.queries.block(args.dy, first, count), value_columns.data(), stride, false,
                   dscores.data());
    for (Index i = 0; i < count; ++i) {
      float* const row = weights.data() + (i * stride);
      float* const drow = dscores.data() + (i * stride);
      const Index offset = head.queries.offset(first + i);
      const float mean = sum_over(args.op.head_size, [&](auto at) HWY_ATTR {
        return at.load(args.dy + offset) * at.load(args.y + offset);
      });
      const float log_sum = args.log_sums[head.row_of(first + i)];
      head.add_relative_scores(first + i, row);
      head.for_each_key(first + i, [=](auto at, auto drop) HWY_ATTR {
        const Real weight = exp(mul_add(at.load(row), scale, -log_sum));
        const Real kept = drop(weight);
        at.store(row, kept);
        at.store(drow, ((kept * at.load(drow)) - (weight * mean)) * scale);
      });
      head.clear_unseen(first + i, row);
      head.clear_unseen(first + i, drow);
      if (args.drelative == nullptr) continue;
      head.with_relative_scores(first + i, [&](Index at, Index key, Index run) {
        add_rows(args.drelative + at, drow + key, run, args.drelative + at);
      });
    }
    const LeftOperand slopes{dscores.data(), count, length, stride};
    multiply_small(team, LeftOperand{weights.data(), count, length, stride}.transposed(),
                   dy.data() + (first * size), size, first > 0, dvalues.data());
    multiply_small(team, slopes.transposed(), queries.data() + (first * size), size, first > 0, dkeys.data());
    multiply_small(team, slopes, keys.data(), size, false, dqueries.data());
    head.queries.add_to(args.dqueries, first, count, dqueries.data());
  }
  head.keys.add_to(args.dkeys, 0, length, dkeys.data());
  head.keys.add_to(args.dvalues, 0, length, dvalues.data());
}

template <class Args>
void for_each_head(Team& team, const Args& args, void (*body)(const Team&, const Args&, const Head&)) {
  team.share(args.op.queries.batch * args.op.heads, [&](Team& member, Index task) {
    if (const Head head(member, args.op, task); head.queries.length() > 0 && head.keys.length() > 0)
      body(member, args, head);
  });
}

void attention_forward(Team& team, const AttentionForward& args) {
  for_each_head(team, args, attend);
  const Attention& op = args.op;
  const Index width = op.heads * op.head_size;
  cpu::zero_padding(op.queries, width, args.y);
  for (Index utterance = 0; utterance < op.keys.batch; ++utterance) {
    if (op.keys.lengths[utterance] == 0)
      std::fill_n(args.y + (utterance * op.queries.time * width), op.queries.time * width, 0.0F);
  }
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

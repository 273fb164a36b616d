// Multi-head attention on the CPU. Each task is one head of one utterance, and scores a block of queries at a
// time against all the keys.

#include "asr/kernels/attention.h"

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "asr/core/random.h"
#include "asr/core/units.h"
#include "cpu/gemm/matmul.h"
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
    constexpr Index prefetched_rows = 8;
    Tensor copy = team_.scratch({length_, padded_size()});
    float* to = copy.data();
    for (Index time = 0; time < length_; ++time, to += padded_size()) {
      for_each_vector(size_,
                      [=, from = array + offset(time), ahead = prefetched_rows * width_](auto at) HWY_ATTR {
                        __builtin_prefetch(from + ahead + at.column, 0, 2);
                        Whole{at.column}.store(to, at.load(from));
                      });
    }
    return copy;
  }

  // Like `rows`, with this head's part of `bias` added to every row, unless `bias` is null.
  Tensor biased_rows(const float* array, const float* bias) const {
    Tensor copy = rows(array);
    if (bias == nullptr) return copy;
    float* row = copy.data();
    for (Index time = 0; time < length_; ++time, row += padded_size()) {
      for_each_vector(size_, [=, own = bias + (start_ % width_)](auto at)
                                 HWY_ATTR { at.store(row, at.load(row) + at.load(own)); });
    }
    return copy;
  }

  // Like `block`, for the result of `rows`.
  LeftOperand block(const Tensor& rows, Index first, Index count) const {
    return {rows.data() + (first * padded_size()), count, size_, padded_size()};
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

// One head's part of the table of relative positions, which all utterances share.
struct PositionTable {
  Tensor rows;
  Tensor columns;
};

// The table as a Side, whose frames are its rows.
Side side_of_table(const Team& team, const Attention& op, Index head) {
  const auto rows = static_cast<std::int32_t>(RelativePositions::rows(op.queries.time));
  return {team, op, {1, rows, &rows}, head};
}

// Empty if there are no relative positions.
std::vector<PositionTable> position_tables(Team& team, const Attention& op) {
  if (!op.relative) return {};
  std::vector<PositionTable> tables(op.heads);
  team.share(op.heads, [&](Team& member, Index head) {
    const Side side = side_of_table(member, op, head);
    tables[head].rows = side.rows(op.relative.table);
    tables[head].columns = side.columns(tables[head].rows);
  });
  return tables;
}

// One task's share of the gradients that are summed over the batch.
struct PositionSums {
  Tensor table;  // [2 * length - 1, padded_size]: the middle rows of the table
  Tensor content_bias;
  Tensor position_bias;
};

// The relative-position term of one task's scores. A block of queries is multiplied by the band of the
// table's rows that it reaches, and each query reads its scores from its own offset in that product.
class PositionScores {
 public:
  PositionScores(const Team& team, const Attention& op, const Side& side, const float* queries,
                 const PositionTable& table)
      : team_(team),
        side_(side),
        table_(table),
        centre_(op.queries.time - 1),
        queries_(side.biased_rows(queries, op.relative.position_bias)),
        band_(team.scratch({block_queries, side.length() + block_queries + (2 * lanes)})) {}

  void add_to(Index first, Index count, float* scores) const {
    const Index begin = (centre_ - (first + count - 1)) / lanes * lanes;  // aligned, for faster loads
    const Index span = round_up(centre_ - first + side_.length(), lanes) - begin;
    multiply_small(team_, side_.block(queries_, first, count), table_.columns.data() + begin,
                   table_.columns.dim(1), span, false, band_.data());
    for (Index i = 0; i < count; ++i) {
      float* const row = scores + (i * side_.padded_length());
      add_rows(row, band_.data() + (i * span) + (centre_ - (first + i) - begin), side_.length(), row);
    }
  }

  PositionSums zero_sums() const {
    const Index size = side_.padded_size();
    return {team_.zeros({(2 * side_.length()) - 1, size}), team_.zeros({size}), team_.zeros({size})};
  }

  // `dqueries` holds the block's gradient through the keys, and receives that through the table too.
  void backward(Index first, const LeftOperand& dscores, float* dqueries, const PositionSums& sums) const {
    const Index count = dscores.rows;
    const Index length = side_.length();
    const Index size = side_.padded_size();
    const Index span = length + count - 1;
    std::fill_n(band_.data(), count * span, 0.0F);
    for (Index i = 0; i < count; ++i)
      std::copy_n(dscores.data + (i * dscores.row_stride), length,
                  band_.data() + (i * span) + (count - 1 - i));
    const LeftOperand slopes{band_.data(), count, span, span};
    const Index last = first + count - 1;
    multiply_small(team_, slopes.transposed(), queries_.data() + (first * size), size, true,
                   sums.table.data() + ((length - 1 - last) * size));

    const Tensor own = team_.scratch({count, size});
    multiply_small(team_, slopes, table_.rows.data() + ((centre_ - last) * size), size, false, own.data());
    add_partial_sums(dqueries, count, size, size, sums.content_bias.data());
    add_partial_sums(own.data(), count, size, size, sums.position_bias.data());
    add_rows(dqueries, own.data(), count * size, dqueries);
  }

 private:
  const Team& team_;
  const Side& side_;
  const PositionTable& table_;
  Index centre_;  // the table's row for a distance of 0
  Tensor queries_;
  Tensor band_;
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

  const AttentionDropout& dropout() const { return dropout_; }

  Index keys_seen(Index query) const {
    return op_.causal ? std::min(keys.length(), query + op_.query_offset + 1) : keys.length();
  }

  // Empty if there are no relative positions.
  std::optional<PositionScores> position_scores(const Team& team, const AttentionInputs& inputs,
                                                std::span<const PositionTable> tables) const {
    if (tables.empty()) return std::nullopt;
    return PositionScores(team, op_, queries, inputs.queries, tables[task_ % op_.heads]);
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

void attend(const Team& team, const AttentionForward& args, const Head& head,
            std::span<const PositionTable> tables) {
  const Index stride = head.keys.padded_length();
  const Index size = head.keys.padded_size();
  const float scale = args.op.scale;
  const Tensor keys = head.keys.columns(head.keys.centred_rows(args.inputs.keys));
  const Tensor values = head.keys.rows(args.inputs.values);
  const std::optional<PositionScores> positions = head.position_scores(team, args.inputs, tables);
  const Tensor biased =
      positions ? head.queries.biased_rows(args.inputs.queries, args.op.relative.content_bias) : Tensor();
  const Tensor weights = team.scratch({block_queries, stride});
  const Tensor results = team.scratch({block_queries, size});
  std::array<float, block_queries> sums{};
  for (Index first = 0; first < head.queries.length(); first += block_queries) {
    const Index count = std::min(block_queries, head.queries.length() - first);
    const LeftOperand queries = positions ? head.queries.block(biased, first, count)
                                          : head.queries.block(args.inputs.queries, first, count);
    multiply_small(team, queries, keys.data(), stride, false, weights.data());
    if (positions) positions->add_to(first, count, weights.data());
    for (Index i = 0; i < count; ++i) {
      float* const row = weights.data() + (i * stride);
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
PositionSums attend_backward(const Team& team, const AttentionBackward& args, const Head& head,
                             std::span<const PositionTable> tables) {
  const Index length = head.keys.length();
  const Index stride = head.keys.padded_length();
  const Index size = head.keys.padded_size();
  const float scale = args.op.scale;
  const Tensor keys = head.keys.centred_rows(args.inputs.keys);
  const Tensor key_columns = head.keys.columns(keys);
  const Tensor value_columns = head.keys.columns(head.keys.rows(args.inputs.values));
  const Tensor queries = head.queries.biased_rows(args.inputs.queries, args.op.relative.content_bias);
  const std::optional<PositionScores> positions = head.position_scores(team, args.inputs, tables);
  PositionSums sums = positions ? positions->zero_sums() : PositionSums();
  const Tensor dy = head.queries.rows(args.dy);
  const Tensor weights = team.scratch({block_queries, stride});
  const Tensor dscores = team.scratch({block_queries, stride});
  const Tensor dqueries = team.scratch({block_queries, size});
  const Tensor dkeys = team.scratch({length, size});
  const Tensor dvalues = team.scratch({length, size});
  for (Index first = 0; first < head.queries.length(); first += block_queries) {
    const Index count = std::min(block_queries, head.queries.length() - first);
    multiply_small(team, head.queries.block(queries, first, count), key_columns.data(), stride, false,
                   weights.data());
    if (positions) positions->add_to(first, count, weights.data());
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
      head.for_each_key(first + i, [=](auto at, auto drop) HWY_ATTR {
        const Real weight = exp(mul_add(at.load(row), scale, -log_sum));
        const Real kept = drop(weight);
        at.store(row, kept);
        at.store(drow, ((kept * at.load(drow)) - (weight * mean)) * scale);
      });
      head.clear_unseen(first + i, row);
      head.clear_unseen(first + i, drow);
    }
    const LeftOperand slopes{dscores.data(), count, length, stride};
    multiply_small(team, LeftOperand{weights.data(), count, length, stride}.transposed(),
                   dy.data() + (first * size), size, first > 0, dvalues.data());
    multiply_small(team, slopes.transposed(), queries.data() + (first * size), size, first > 0, dkeys.data());
    multiply_small(team, slopes, keys.data(), size, false, dqueries.data());
    if (positions) positions->backward(first, slopes, dqueries.data(), sums);
    head.queries.add_to(args.dqueries, first, count, dqueries.data());
  }
  head.keys.add_to(args.dkeys, 0, length, dkeys.data());
  head.keys.add_to(args.dvalues, 0, length, dvalues.data());
  return sums;
}

#include "cpu/attention_bf16-inl.h"

// Relative positions stay in f32. The models that have them spend little of their time here.
bool multiplies_in_bf16(const Team& team, const Attention& op) {
  return team.matmul_type() == DType::bf16 && !op.relative;
}

void for_each_head(Team& team, const Attention& op, FunctionRef<void(Team&, const Head&, Index task)> body) {
  team.share(op.queries.batch * op.heads, [&](Team& member, Index task) {
    if (const Head head(member, op, task); head.queries.length() > 0 && head.keys.length() > 0)
      body(member, head, task);
  });
}

void attention_forward(Team& team, const AttentionForward& args) {
  const Attention& op = args.op;
  const std::vector<PositionTable> tables = position_tables(team, op);
  for_each_head(team, op, [&](Team& member, const Head& head, Index) {
    if (multiplies_in_bf16(member, op)) {
      attend_in_bf16(member, args, head);
    } else {
      attend(member, args, head, tables);
    }
  });
  const Index width = op.heads * op.head_size;
  zero_padding(team, op.queries, width, args.y);
  for (Index utterance = 0; utterance < op.keys.batch; ++utterance) {
    if (op.keys.lengths[utterance] == 0)
      std::fill_n(args.y + (utterance * op.queries.time * width), op.queries.time * width, 0.0F);
  }
}

void attention_backward(Team& team, const AttentionBackward& args) {
  const Attention& op = args.op;
  const std::vector<PositionTable> tables = position_tables(team, op);
  std::vector<PositionSums> sums(op.queries.batch * op.heads);
  for_each_head(team, op, [&](Team& member, const Head& head, Index task) {
    if (multiplies_in_bf16(member, op)) {
      Bf16Backward(member, args, head).run();
    } else {
      sums[task] = attend_backward(member, args, head, tables);
    }
  });
  if (!op.relative) return;
  // The utterances are added in order, whichever threads computed them.
  team.share(op.heads, [&](Team& member, Index head) {
    const Side table = side_of_table(member, op, head);
    for (Index utterance = 0; utterance < op.queries.batch; ++utterance) {
      const Index length = op.queries.lengths[utterance];
      if (length == 0) continue;
      const PositionSums& own = sums[(utterance * op.heads) + head];
      table.add_to(args.drelative.dtable, op.queries.time - length, own.table.dim(0), own.table.data());
      table.add_to(args.drelative.dcontent_bias, 0, 1, own.content_bias.data());
      table.add_to(args.drelative.dposition_bias, 0, 1, own.position_bias.data());
    }
  });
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

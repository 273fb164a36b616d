#include "asr/layers/kv_cache.h"

#include <algorithm>
#include <set>

#include "asr/core/check.h"
#include "asr/kernels/int8_attention.h"
#include "asr/kernels/linear.h"
#include "asr/layers/gather.h"
#include "asr/layers/pointwise.h"
#include "operands.h"

namespace asr {
namespace {

constexpr std::string_view cache_op = "cached attention";

void require_cache_size(Index positions, Index width, Index heads) {
  using kernels::KvCacheView;
  require(heads > 0 && width % heads == 0, "{}: a width of {} cannot have {} heads", cache_op, width, heads);
  require(positions <= KvCacheView::max_capacity && width / heads <= KvCacheView::max_head_size,
          ErrorKind::unsupported, "{}: at most {} positions and heads of {} are supported, not {} and {}",
          cache_op, KvCacheView::max_capacity, KvCacheView::max_head_size, positions, width / heads);
}

void require_step(const Context& ctx, const Sequence& x, Index width) {
  require_activations(ctx, cache_op, x);
  require(x.batch() == 1 && x.lengths.longest() == x.time() && x.width() == width,
          "{}: a step's input must be [1, rows, {}] with no padding, not {}", cache_op, width,
          x.values.shape());
}

}  // namespace

KvCache::KvCache(Context& ctx, Index slots, Index positions, Index width, Index heads)
    : shape_{slots, positions, width}, heads_(heads) {
  require_cache_size(positions, width, heads);
  keys_ = Tensor::empty(ctx, shape_, type_for(ctx, OutputType::matmul_input));
  values_ = Tensor::empty(ctx, keys_.shape(), keys_.dtype());
}

KvCache::KvCache(const Branch& keys, const Branch& values, Index heads)
    : shape_(keys.values.values.shape()),
      keys_(keys.values.values),
      values_(values.values.values),
      value_bias_(values.bias),
      lengths_(keys.values.lengths),
      heads_(heads) {
  require_cache_size(shape_[1], shape_[2], heads);
  require(keys_.shape() == values_.shape() && keys_.dtype() == values_.dtype() &&
              lengths_ == values.values.lengths && !keys.bias.defined(),
          "{}: the keys and the values must have one shape and type, and the keys no bias", cache_op);
}

KvCache KvCache::of_frames(Context& ctx, const Sequence& frames, const Linear& key, const Linear& value,
                           Index heads) {
  const auto [key_weight, key_bias] = ModuleAccess::weights_of(key);
  const auto [value_weight, value_bias] = ModuleAccess::weights_of(value);
  const std::array<Weight, 2> weights{key_weight, value_weight};
  if (!are_int8(weights) || frames.width() != heads * kernels::Int8HeadLayout::head_size)
    return {ModuleAccess::branch(ctx, key, frames), ModuleAccess::branch(ctx, value, frames), heads};
  require_cache_size(frames.time(), frames.width(), heads);
  KvCache cache;
  cache.shape_ = frames.values.shape();
  cache.keys_ = Tensor::empty(
      ctx, {frames.batch(), heads, 4 * kernels::Int8HeadLayout{frames.time()}.words()}, DType::int8);
  cache.lengths_ = frames.lengths;
  cache.heads_ = heads;
  // One slot at a time, so that its floats stay in the processor's cache.
  for (Index slot = 0; slot < frames.batch(); ++slot) {
    const std::int32_t length = frames.lengths.host()[slot];
    const Sequence own{frames.values.slice(slot, slot + 1), Lengths(ctx, {length})};
    const std::vector<Tensor> floats =
        project_in_int8(ctx, own, weights, std::array{key_bias, value_bias}, true);
    launch_on_cpu(ctx,
                  kernels::QuantizeKvCache{cache.view(), slot, length, floats[0].data(), floats[1].data()});
  }
  return cache;
}

kernels::KvCacheView KvCache::view() const {
  return {shape_[1], heads_, shape_[2] / heads_, keys_, values_, shape_[0]};
}

void KvCache::require_slots(const Lengths& slots, Index rows) const {
  require(slots.batch() == rows && slots.longest() < lengths_.batch(),
          "{}: each of {} rows needs one of {} slots", cache_op, rows, lengths_.batch());
}

Sequence KvCache::self_attend(Context& ctx, const Sequence& x, const AttentionWeights& projections,
                              const Tensor& slots, Index position) const {
  const Index width = shape_[2];
  const Index rows = x.time();
  require_step(ctx, x, width);
  require_tensor(ctx, cache_op, "the slots", slots, {rows, shape_[1]}, DType::i32);
  require(rows <= shape_[0] && position >= 0 && position < shape_[1],
          "{}: {} has no room for position {} of {} rows", cache_op, shape_, position, rows);
  for (const Weight& weight : projections.weights) require_matrix(ctx, cache_op, weight, {width, width});

  std::array<Tensor, 3> outputs;
  std::array<kernels::ProjectedRows, 3> projected;
  if (on_gpu(ctx) && are_one_matrix(projections.weights)) {
    outputs[0] = Tensor::empty(ctx, {rows, 3 * width});
    launch(ctx, kernels::LinearForward{{kernels::frames_of(x), width, 3 * width},
                                       as_operand(ctx, x),
                                       projections.weights[0].view(),
                                       nullptr,
                                       outputs[0]});
    for (Index i = 0; i < 3; ++i)
      projected[i] = {outputs[0].data() + (i * width), 3 * width, projections.biases[i].data()};
  } else if (are_int8(projections.weights)) {
    std::ranges::move(project_in_int8(ctx, x, projections.weights, projections.biases, false),
                      outputs.begin());
    for (Index i = 0; i < 3; ++i) projected[i] = {outputs[i], width};
  } else {
    for (Index i = 0; i < 3; ++i) {
      outputs[i] = linear_in_f32(ctx, x, projections.weights[i], projections.biases[i]).values;
      projected[i] = {outputs[i], width};
    }
  }
  const Tensor y = Tensor::empty(ctx, x.values.shape(), keys_.dtype());
  launch(ctx, kernels::SelfAttentionStep{view(), rows, position, slots.data<std::int32_t>(), projected[0],
                                         projected[1], projected[2], y});
  return {y, x.lengths};
}

Sequence KvCache::cross_attend(Context& ctx, const Branch& queries, const Lengths& slots,
                               const Tensor& kept_queries) const {
  const Sequence& x = queries.values;
  require_step(ctx, x, shape_[2]);
  require_slots(slots, x.time());
  if (kept_queries.defined())
    require_tensor(ctx, cache_op, "the kept queries", kept_queries, {x.time(), x.width()});
  const Tensor y = Tensor::empty(ctx, x.values.shape(), type_for(ctx, OutputType::matmul_input));
  launch(ctx, kernels::CrossAttentionStep{.cache = view(),
                                          .frames = kernels::frames_of(lengths_, shape_[1]),
                                          .rows = x.time(),
                                          .slots = slots.device().data<std::int32_t>(),
                                          .host_slots = slots.host().data(),
                                          .queries = {x.values, x.width(), queries.bias.data()},
                                          .value_bias = value_bias_.data(),
                                          .kept_queries = kept_queries.data(),
                                          .y = y});
  return {y, x.lengths};
}

void KvCache::score(Context& ctx, const Tensor& queries, const Lengths& slots, Index head,
                    const Tensor& scores) const {
  const Index rows = slots.batch();
  const Index length = scores.dim(1);
  require_tensor(ctx, cache_op, "the scores", scores, {rows, length});
  require_tensor(ctx, cache_op, "the queries", queries, {rows, shape_[2]});
  require_slots(slots, rows);
  require(head >= 0 && head < heads_ && length <= shape_[1], "{}: {} has no head {} of {} positions",
          cache_op, shape_, head, length);
  launch(ctx, kernels::HeadScores{view(), rows, head, length, slots.device().data<std::int32_t>(),
                                  std::ssize(std::set(slots.host().begin(), slots.host().end())),
                                  queries.data(), scores.data()});
}

Branch add_row(Context& ctx, const Sequence& x, const Tensor& table, Index row) {
  if (on_gpu(ctx)) return {x, table.slice(row, row + 1).reshape({x.width()})};
  const Tensor rows =
      gather_rows(ctx, table, std::vector(x.batch() * x.time(), static_cast<std::int32_t>(row)));
  return add(ctx, x, {rows.reshape(x.values.shape()), x.lengths});
}

}  // namespace asr

#include <algorithm>
#include <cmath>

#include "asr/core/check.h"
#include "asr/kernels/fused.h"
#include "asr/kernels/int8_attention.h"
#include "asr/kernels/linear.h"
#include "dropout.h"
#include "operands.h"
#include "relative_positions.h"
#include "rotary.h"

namespace asr {
namespace {

Sequence composed_self_attention(Context& ctx, const Sequence& x, const AttentionWeights& projections,
                                 const RelativePositions& relative, const AttentionOptions& options,
                                 std::string_view layer) {
  const std::vector<Tensor> at_once =
      are_int8(projections.weights) ? project_in_int8(ctx, x, projections.weights, projections.biases, false)
                                    : std::vector<Tensor>();
  const auto project = [&](std::size_t i, bool rotate) {
    const Sequence projected = at_once.empty()
                                   ? linear_in_f32(ctx, x, projections.weights[i], projections.biases[i])
                                   : Sequence{at_once[i], x.lengths};
    return rotate ? rotary(ctx, projected, options.heads) : projected;
  };
  // Separate statements fix the order on any compiler, since it decides the order in which x's gradient is
  // summed.
  const Sequence queries = project(0, options.rotary);
  const Sequence keys = project(1, options.rotary);
  const Sequence values = project(2, false);
  return general_attention(
      ctx, queries, keys, values,
      {.heads = options.heads, .relative = relative, .dropout = options.dropout, .layer = layer});
}

Sequence self_attention_in_int8(Context& ctx, const Sequence& x, const AttentionWeights& projections,
                                Index heads) {
  const std::vector<Tensor> inputs = project_in_int8(ctx, x, projections.weights, projections.biases, true);
  Sequence y{Tensor::empty(ctx, x.values.shape()), x.lengths};
  launch_on_cpu(ctx, kernels::Int8Attention{kernels::frames_of(x), heads, inputs[0].data(), inputs[1].data(),
                                            inputs[2].data(), y.values.data()});
  return y;
}

}  // namespace

Sequence self_attention(Context& ctx, const Sequence& x, const AttentionWeights& projections,
                        const AttentionOptions& options, std::string_view layer) {
  constexpr std::string_view op = "attention";
  require_activations(ctx, op, x);
  const Index batch = x.batch();
  const Index time = x.time();
  const Index width = x.width();
  const Index heads = options.heads;
  const Index head_size = head_size_of(op, width, heads);
  const auto& weights = projections.weights;
  const auto& biases = projections.biases;
  for (std::size_t i = 0; i < 3; ++i) {
    require_matrix(ctx, op, weights[i], {width, width});
    if (biases[i].defined()) require_tensor(ctx, op, "a bias", biases[i], {width});
  }
  if (are_int8(weights) && head_size == kernels::Int8HeadLayout::head_size && !projections.relative &&
      !options.rotary)
    return self_attention_in_int8(ctx, x, projections, heads);
  const RelativePositions relative =
      projections.relative ? project_positions(ctx, *projections.relative, time) : RelativePositions();
  require_positions(ctx, op, relative, x, heads);
  if (!kernels::attends_on_tensor_cores(ctx) || !kernels::SelfAttention::suits(head_size) ||
      !are_one_matrix(weights))
    return composed_self_attention(ctx, x, projections, relative, options, layer);

  const Tensor operand = as_operand(ctx, x);
  Tensor y = Tensor::empty(ctx, x.values.shape(), DType::bf16);
  const auto frames = [lengths = x.lengths, time] { return kernels::frames_of(lengths, time); };
  const Index head_stride = kernels::SelfAttention::head_stride(head_size);
  const auto describe =
      [=, drop = Dropout(ctx, op, options.dropout, layer, batch),
       cos_sin = options.rotary ? rotary_cos_sin(ctx, time, head_size / 2, usual_rotary_base) : Tensor(),
       packed = Tensor::empty(ctx, {batch, time, 3, heads, head_stride}, DType::bf16),
       position_queries = projections.relative
                              ? Tensor::empty(ctx, {batch, time, heads, head_stride}, DType::bf16)
                              : Tensor(),
       log_sums = Tensor::empty(ctx, {batch, heads, time})] {
        const kernels::Attention attention{.queries = frames(),
                                           .keys = frames(),
                                           .heads = heads,
                                           .head_size = head_size,
                                           .scale = 1 / std::sqrt(static_cast<float>(head_size)),
                                           .relative = values_of(relative),
                                           .mask = drop.mask()};
        return kernels::SelfAttention{attention, cos_sin.data(), packed.raw(), position_queries.raw(),
                                      y.raw(),   log_sums.data()};
      };
  // The projection is written in f32, so that the first key is subtracted from the others before they are
  // rounded to bf16.
  const Tensor qkv = Tensor::empty(ctx, {batch, time, 3 * width});
  launch(ctx, kernels::LinearForward{{frames(), width, 3 * width}, operand, weights[0].view(), nullptr, qkv});
  launch_on_gpu(ctx, kernels::SelfAttentionForward{
                         describe(), qkv.data(), {biases[0].data(), biases[1].data(), biases[2].data()}});

  if (Tape* tape = Tape::recording(
          ctx, {x.values, weights[0].values(), weights[1].values(), weights[2].values(), biases[0], biases[1],
                biases[2], relative.table, relative.content_bias, relative.position_bias})) {
    const Gradient dy = y.track();
    tape->record({dy}, [=, &ctx, dx = x.values.gradient(), weight = weights[0], own_biases = biases] {
      const auto dbias = [&](std::size_t i) { return own_biases[i].gradient().data(ctx); };
      const Tensor dqkv = Tensor::empty(ctx, {batch, time, 3 * width}, DType::bf16);
      launch_on_gpu(ctx, kernels::SelfAttentionBackward{describe(),
                                                        dy.tensor(ctx),
                                                        dqkv.raw(),
                                                        {dbias(0), dbias(1), dbias(2)},
                                                        gradients_of(ctx, relative),
                                                        pending_sums(ctx, *tape)});
      launch(ctx, kernels::LinearBackward{{frames(), width, 3 * width},
                                          operand,
                                          weight.view(),
                                          dqkv,
                                          gradient_output(ctx, dx),
                                          weight.values().gradient().data(ctx),
                                          nullptr});
    });
  }
  return {y, x.lengths};
}

SelfAttention::SelfAttention(Parameters& parameters, const std::string& name, Index width,
                             const AttentionOptions& options)
    : name_(name),
      options_(options),
      projections_(parameters, name, width, options),
      output_(parameters, name + ".output", width, width, options.bias) {}

SelfAttention::Projections::Projections(Parameters& parameters, const std::string& name, Index width,
                                        const AttentionOptions& options) {
  const Index head_size = head_size_of("attention", width, options.heads);
  require(!options.rotary || !options.relative_positions,
          "attention: rotary and relative positions cannot be combined; choose one of them");
  const std::array names{name + ".query", name + ".key", name + ".value"};
  for (std::size_t i = 0; i < 3; ++i)
    weights[i] = &WeightAccess::add_matrix(parameters, names[i] + ".weight", width, width);
  WeightAccess::place_side_by_side(parameters, 3);
  for (std::size_t i = 0; options.bias && i < 3; ++i)
    biases[i] = &parameters.add(names[i] + ".bias", {width}, parameters.for_biases(width));
  if (!options.relative_positions) return;
  position = &WeightAccess::add_quantizable(parameters, name + ".position.weight", {width, width},
                                            parameters.for_weights(width, width));
  content_bias = &parameters.add(name + ".content_bias", {options.heads, head_size}, {});
  position_bias = &parameters.add(name + ".position_bias", {options.heads, head_size}, {});
}

AttentionWeights ModuleAccess::weights_of(const SelfAttention& attention) {
  const auto& [weights, biases, position, content_bias, position_bias] = attention.projections_;
  AttentionWeights projections{{*weights[0], *weights[1], *weights[2]}};
  if (attention.options_.bias) projections.biases = {biases[0]->value, biases[1]->value, biases[2]->value};
  if (position != nullptr) projections.relative = {*position, content_bias->value, position_bias->value};
  return projections;
}

const Linear& ModuleAccess::output_of(const SelfAttention& attention) { return attention.output_; }

Branch ModuleAccess::branch(Context& ctx, const SelfAttention& attention, const Sequence& x) {
  return branch(ctx, attention.output_,
                self_attention(ctx, x, weights_of(attention), attention.options_, attention.name_));
}

Sequence SelfAttention::operator()(Context& ctx, const Sequence& x) const {
  require_sequence(ctx, "attention", x);
  return fused_pointwise(ctx, "attention", ModuleAccess::branch(ctx, *this, x), {});
}

}  // namespace asr

#pragma once

// Helpers that turn tensors and gradients into kernel arguments.

#include <algorithm>

#include "asr/core/tape.h"
#include "asr/layers/fused.h"

namespace asr {

inline bool on_gpu(const Context& ctx) { return ctx.device() != Device::cpu(); }

/// The value of an optional parameter, which is undefined if the parameter is null.
inline Tensor value_of(const Parameter* parameter) {
  return parameter != nullptr ? parameter->value : Tensor();
}

/// Like `require_sequence`, but also accepts bf16 values.
void require_activations(const Context& ctx, std::string_view op, const Sequence& x);

/// Like `require_tensor`, but also accepts a weight in bf16, and on the CPU in f16 or int8.
void require_matrix(const Context& ctx, std::string_view op, const Weight& weight, const Shape& shape);

/// Like `require_tensor`, but on the CPU also accepts int8, unless a tape is recording.
void require_quantizable(const Context& ctx, std::string_view op, std::string_view name, const Tensor& weight,
                         const Shape& shape);

/// The steps as an activation for the weight's matrix multiplication to apply. Empty if it cannot.
std::optional<kernels::FusedActivation> as_fused_activation(const Weight& weight,
                                                            const PointwiseSteps& steps);

/// x times each of some square int8 weights, plus its bias. With `by_head`, each result is [batch, heads,
/// time, 64] in memory.
std::vector<Tensor> project_in_int8(Context& ctx, const Sequence& x, std::span<const Weight> weights,
                                    std::span<const Tensor> biases, bool by_head);

inline bool are_int8(std::span<const Weight> weights) {
  return std::ranges::all_of(weights, &Weight::is_int8);
}

DType type_for(Context& ctx, OutputType output_type);

/// x's values in the matmul input type, converted once for both the forward and the backward pass.
Tensor as_operand(Context& ctx, const Sequence& x);

/// Whether the Q, K and V weights are contiguous f32 without adapters, and either all trainable or all
/// frozen. Their gradients are then contiguous too, so one GEMM can serve all three.
bool are_one_matrix(const std::array<Weight, 3>& weights);

/// A kernel's view of a gradient, which is null if the gradient is not needed. On a GPU, the first view of a
/// gradient overwrites instead of adding, which saves zeroing and reading it. So kernels must write views in
/// the order in which they were created.
kernels::OutputView gradient_output(Context& ctx, const Gradient& gradient);

/// The list of deferred bias and scale gradient reductions, for the tape's backward steps to append to. Null
/// on the CPU.
kernels::PendingSums* pending_sums(Context& ctx, Tape& tape);

}  // namespace asr

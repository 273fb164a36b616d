#pragma once

// Helpers that turn tensors and gradients into kernel arguments.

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

/// Like `require_tensor`, but on the CPU also accepts a weight in 16 bits.
void require_matrix(const Context& ctx, std::string_view op, const Weight& weight, const Shape& shape);

DType type_for(Context& ctx, OutputType output_type);

/// x's values in the matmul input type, converted once for both the forward and the backward pass.
Tensor as_operand(Context& ctx, const Sequence& x);

/// Whether the Q, K and V weights are contiguous, and either all trainable or all frozen. Their gradients are
/// then contiguous too, so one GEMM can serve all three.
bool are_one_matrix(const std::array<Weight, 3>& weights);

/// A kernel's view of a gradient, which is null if the gradient is not needed. On a GPU, the first view of a
/// gradient overwrites instead of adding, which saves zeroing and reading it. So kernels must write views in
/// the order in which they were created.
kernels::OutputView gradient_output(Context& ctx, const Gradient& gradient);

/// The list of deferred bias and scale gradient reductions, for the tape's backward steps to append to. Null
/// on the CPU.
kernels::PendingSums* pending_sums(Context& ctx, Tape& tape);

}  // namespace asr

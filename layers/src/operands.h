#pragma once

// Helpers that turn tensors and gradients into kernel arguments.

#include "asr/core/tape.h"
#include "asr/layers/fused.h"

namespace asr {

inline bool on_gpu(const Context& ctx) { return ctx.device() != Device::cpu(); }

/// As `require_sequence`, but bf16 values pass too.
void require_activations(const Context& ctx, std::string_view op, const Sequence& x);

DType type_for(Context& ctx, OutputType output_type);

/// x's values for a matrix multiplication: rounded once, for the forward and the backward pass.
Tensor as_operand(Context& ctx, const Sequence& x);

/// Null if the gradient is not wanted. On a GPU its first writer stores, which saves clearing and reading it;
/// so kernels must write their views in the order in which those were made.
kernels::OutputView gradient_output(Context& ctx, const Gradient& gradient);

/// For the tape's backward steps to add to. Null on the CPU.
kernels::PendingSums* pending_sums(Context& ctx, Tape& tape);

}  // namespace asr

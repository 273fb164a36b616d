#pragma once

// The thin matrix multiplications of a low-rank adapter (LoRA). They are bound by memory, so each tile of
// rows is staged for the main multiplication and used for them while it is in the cache.

#include <span>

#include "asr/kernels/linear.h"
#include "cpu/gemm/operands.h"

namespace asr::kernels::cpu {

/// Some rows of x or dy, and their product with one of the adapter's matrices.
struct AdaptedRows {
  Operand wide;
  Operand projected;
};

/// `rows` are indices in the padded batch. This also writes them in `args.adapter.projected`.
AdaptedRows project_inputs(Team& team, std::span<const Index> rows, const LinearForward& args);
/// This also adds the rows' share to the gradients of the adapter.
AdaptedRows project_gradients(Team& team, std::span<const Index> rows, const LinearBackward& args);

}  // namespace asr::kernels::cpu

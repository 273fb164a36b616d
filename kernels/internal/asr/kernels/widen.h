#pragma once

#include "asr/kernels/views.h"

namespace asr::kernels {

/// Converts `count` f16 or bf16 values on the host to f32, exactly.
void widen(InputView values, Index count, float* wide);

/// A host tensor of floats, or an int8 matrix, as f32. One that already is, or is undefined, is returned as
/// it is.
Tensor widened(const Tensor& host, int threads = 1);
/// The same as bf16.
Tensor rounded_to_bf16(const Tensor& host);

}  // namespace asr::kernels

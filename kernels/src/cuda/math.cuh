#pragma once

// Scalar CUDA versions of the types and primitives that ../math is written in, followed by the ../math
// headers themselves.

#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "asr/core/random.h"
#include "asr/kernels/optimizer.h"
#include "asr/kernels/pointwise.h"
#include "cuda/ptx.cuh"
#include "cuda/simt.cuh"

#define ASR_MATH __device__ inline

namespace asr::kernels::cuda {

using Real = float;
using Word = std::uint32_t;

ASR_MATH Real select(bool condition, Real yes, Real no) { return condition ? yes : no; }
ASR_MATH Real min(Real a, Real b) { return fminf(a, b); }
ASR_MATH Real max(Real a, Real b) { return fmaxf(a, b); }
ASR_MATH Real sqrt(Real x) { return sqrtf(x); }
ASR_MATH Real nearest(Real x) { return rintf(x); }
ASR_MATH Real mul_add(Real a, Real b, Real c) { return fmaf(a, b, c); }

template <unsigned bits>
ASR_MATH Word shift_right(Word w) {
  return w >> bits;
}
ASR_MATH Real to_real(Word w) { return static_cast<Real>(w); }

// 2^n for a whole number n. Adding 2^23 + 127 leaves the biased exponent in the low bits.
ASR_MATH Real power_of_two(Real n) { return __uint_as_float(__float_as_uint(n + (0x1p23F + 127)) << 23U); }
ASR_MATH Real mantissa_of(Real x) {
  return __uint_as_float((__float_as_uint(x) & 0x007FFFFFU) | 0x3F800000U);
}
ASR_MATH Real exponent_of(Real x) { return to_real(__float_as_uint(x) >> 23U) - 127; }

#include "math/exp-inl.h"
// Activations use the hardware's approximate exponential and reciprocal. The exact ones take so many
// instructions that a pass over bf16 values would be compute-bound instead of memory-bound.
namespace activations {
ASR_MATH Real exp(Real x) { return ptx::exp2(x * std::numbers::log2e_v<float>); }
ASR_MATH Real bounded_exp(Real x) { return exp(x); }
ASR_MATH Real reciprocal(Real x) { return ptx::reciprocal(x); }
#include "math/activations-inl.h"
}  // namespace activations
using activations::ClippedRelu, activations::Gelu, activations::Relu, activations::Sigmoid, activations::Silu,
    activations::Tanh;

// These includes must come after the definition of exp.
#include "math/ctc_cell-inl.h"
#include "math/likelihood-inl.h"
#include "math/pointwise-inl.h"
#include "math/updates-inl.h"

}  // namespace asr::kernels::cuda

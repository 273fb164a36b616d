#pragma once

// The simulated GPU's version of kernels/src/cuda/ptx.cuh.

#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>

namespace asr::kernels::cuda::ptx {

using Registers = std::array<std::uint32_t, 4>;

// `line` identifies the call site, so that lanes at different calls are detected, as for barriers.
void mma(std::array<float, 4>& c, const Registers& a, std::uint32_t b0, std::uint32_t b1,
         int line = __builtin_LINE());
/// Both abort on a bank conflict, which is legal, but would make our kernels' loads up to 8 times slower.
Registers ldmatrix(const void* row, int line = __builtin_LINE());
Registers ldmatrix_transposed(const void* row, int line = __builtin_LINE());

/// Emulates cp.async. The destination holds NaN until this thread waits, which exposes early reads and early
/// reuse.
void copy_async(void* shared, const void* global, unsigned bytes);
void wait_for_copies();

inline float flushed(float x) { return std::abs(x) < FLT_MIN ? std::copysign(0.0F, x) : x; }
inline float exp2(float x) { return flushed(std::exp2(x)); }
inline float reciprocal(float x) { return flushed(1 / flushed(x)); }

}  // namespace asr::kernels::cuda::ptx

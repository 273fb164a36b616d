#pragma once

// Included before each .cu file, this header lets a host compiler build it for the simulated GPU.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): CUDA's names

#define ASR_SIMULATED_KERNELS
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __grid_constant__
#define __shared__ thread_local

#include <cuda_runtime.h>

#include <bit>
#include <cmath>
#include <tuple>

#include "simulated_gpu/ptx.h"
#include "simulated_gpu/threads.h"

#undef __launch_bounds__
#define __launch_bounds__(...)

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }

inline void __syncthreads(int line = __builtin_LINE()) { asr::sim::block_barrier(line); }
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) {
  return asr::sim::block_barrier(line, vote != 0) ? 1 : 0;
}
inline void __syncwarp(unsigned members = ~0U, int line = __builtin_LINE()) {
  asr::sim::exchange_in_warp(members, 0, 0, line);
}
inline float __shfl_xor_sync(unsigned members, float value, int lane_mask, int line = __builtin_LINE()) {
  return asr::sim::exchange_in_warp(members, value, lane_mask, line);
}

// Emulates fmaf in double precision. It is nearly exact, and many times faster than the C library's on a
// build without FMA instructions.
inline float fused_multiply_add(float a, float b, float c) { return static_cast<float>((double{a} * b) + c); }
#define fmaf fused_multiply_add

#define cudaLaunchKernelEx ::asr::sim::launch

// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace asr::sim {

template <class Argument>
void check_argument_of(Argument argument) {
#if __has_builtin(__builtin_clear_padding)
  __builtin_clear_padding(&argument);  // stale bytes in struct padding could look like host pointers
#else
  if (!std::has_unique_object_representations_v<Argument>) return;
#endif
  check_argument(std::as_bytes(std::span(&argument, 1)));
}

template <class... Parameters, class... Arguments>
cudaError_t launch(const cudaLaunchConfig_t* config, void (*kernel)(Parameters...), Arguments... arguments) {
  static_assert(sizeof(std::tuple<Parameters...>) <= 4096 &&
                (std::is_trivially_copyable_v<Parameters> && ...));
  (check_argument_of<Parameters>(arguments), ...);
  launch_grid(*config, reinterpret_cast<const void*>(kernel), __PRETTY_FUNCTION__,
              [=] { kernel(arguments...); });
  return cudaSuccess;
}

}  // namespace asr::sim

#pragma once

// Helpers for kernel launches, shared memory and reductions. Kernels may use only these, because the tests'
// simulated GPU runs them as host C++: no CUB, inline PTX outside ptx.cuh, atomics, partial warp masks or
// static shared arrays.

#include <cuda_runtime.h>

#include <cmath>

#include "asr/core/units.h"
#include "cuda/gpu.h"

namespace asr::kernels::cuda {

constexpr unsigned warp_size = 32;
constexpr unsigned block_size = 256;
/// The shared memory that a thread block may use without opting in to more.
constexpr std::size_t shared_memory_limit = std::size_t{48} << 10U;

/// A launch's memory traffic and FLOPs. Only the simulated GPU reads it, for scripts/gpu-cost.
struct Cost {
  Index bytes = 0;  ///< Global memory traffic. Each byte counts once if read, and once if written.
  Index flops = 0;  ///< Only matrix multiplications and convolutions are counted.
  bool on_tensor_cores = false;
};

struct Launch {
  Cost cost;
  dim3 grid;
  dim3 block = block_size;
  std::size_t shared_bytes = 0;
};

inline unsigned blocks_for(Index count, Index per_block) { return extent(divide_up(count, per_block)); }

/// Launches a kernel on the context's stream, unless the grid is empty. The arguments must hold no host
/// pointers.
template <class... Parameters, class... Arguments>
void launch_kernel(const Gpu& gpu, void (*kernel)(Parameters...), const Launch& launch,
                   Arguments... arguments) {
  if (launch.grid.x == 0 || launch.grid.y == 0) return;
  if (launch.shared_bytes > shared_memory_limit) {
    require_cuda(cudaFuncSetAttribute(reinterpret_cast<const void*>(kernel),
                                      cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      static_cast<int>(launch.shared_bytes)),
                 "give a kernel more shared memory");
  }
#ifdef ASR_SIMULATED_KERNELS
  sim::declare_cost(static_cast<double>(launch.cost.bytes), static_cast<double>(launch.cost.flops),
                    launch.cost.on_tensor_cores);
#endif
  const cudaLaunchConfig_t config{launch.grid, launch.block, launch.shared_bytes, gpu.stream(), nullptr, 0};
  require_cuda(cudaLaunchKernelEx(&config, kernel, arguments...), "launch a kernel");
}

extern __shared__ float4 block_memory[];  // NOLINT(modernize-avoid-c-arrays)

/// The thread block's dynamic shared memory, of the launch's `shared_bytes`.
template <class T>
__device__ T* shared_memory() {
  return reinterpret_cast<T*>(block_memory);
}

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

constexpr std::size_t reduction_bytes = block_size / warp_size * sizeof(float);

/// Reduces across a warp in a fixed order. Every lane gets the result.
template <class Combine>
__device__ float reduce_in_warp(float value, Combine combine) {
  for (unsigned distance = warp_size / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(~0U, value, static_cast<int>(distance)));
  }
  return value;
}

/// Reduces across the threads that share threadIdx.y, in a fixed order, and gives each the result. They must
/// be one warp, or a whole block with `reduction_bytes` of shared memory.
template <class Combine>
__device__ float reduce_along_x(float value, Combine combine) {
  value = reduce_in_warp(value, combine);
  if (blockDim.x == warp_size) return value;

  auto* of_warps = shared_memory<float>();
  if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = value;
  __syncthreads();
  value = of_warps[0];
  for (unsigned warp = 1; warp < block_size / warp_size; ++warp) value = combine(value, of_warps[warp]);
  __syncthreads();  // all reads must finish before the next reduction writes shared memory
  return value;
}

/// A barrier for the threads that share threadIdx.y: one warp, or the whole block.
__device__ inline void sync_along_x() {
  if (blockDim.x == warp_size) {
    __syncwarp();
  } else {
    __syncthreads();
  }
}

}  // namespace asr::kernels::cuda

#pragma once

// Runs a kernel's threads on fibers. Blocks run in turn, and each warp runs as far ahead of the others as its
// barriers let it.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <span>

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

namespace asr::sim {

/// What the calling thread's next kernel will cost.
void declare_cost(double bytes, double flops, bool on_tensor_cores);

/// Faults on an illegal grid. `thread` is the kernel with its arguments.
void launch_grid(const cudaLaunchConfig_t& config, const char* name, std::function<void()> thread);
/// Faults if any word of a kernel's argument is an address in host memory.
void check_argument(std::span<const std::byte> argument);

/// `line` tells one barrier from another. Returns whether every thread voted yes.
bool block_barrier(int line, bool vote = true);
/// Meets the whole warp, and returns the value of the lane whose number differs by `lane_mask`.
float exchange_in_warp(unsigned members, float value, int lane_mask, int line);

}  // namespace asr::sim

#pragma once

// Runs a kernel's threads on fibers. Blocks run in turn, and each warp runs as far ahead of the others as its
// barriers let it.

#include <cuda_runtime_api.h>

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

namespace asr::sim {

/// Declares the cost of the next kernel that the calling thread launches.
void declare_cost(double bytes, double flops, bool on_tensor_cores);

/// Queues a kernel launch, and aborts if its grid is illegal. `thread` is the kernel bound to its arguments.
void launch_grid(const cudaLaunchConfig_t& config, const void* kernel, const char* name,
                 std::function<void()> thread);
/// Aborts if any word of a kernel's argument is an address in host memory.
void check_argument(std::span<const std::byte> argument);

/// Emulates __syncthreads_and: returns whether every thread's `vote` was true. `line` tells one barrier from
/// another.
bool block_barrier(int line, bool vote = true);
/// Emulates __shfl_xor_sync: waits for the whole warp, and returns the value of the lane whose index differs
/// by `lane_mask`.
float exchange_in_warp(unsigned members, float value, int lane_mask, int line);

/// Waits for the whole warp. When all lanes have arrived, `collective` is called once, with each lane's
/// record.
void meet_in_warp(void* record, void (*collective)(void* const* records), int line);

bool in_shared_memory(const void* address, std::size_t bytes);

/// Raises a kernel's shared memory limit, as cudaFuncSetAttribute does. False if the current GPU does not
/// have that much.
bool allow_shared_memory(const void* kernel, std::size_t bytes);

/// The architecture whose PTX the kernels run from, as 80 for sm_80.
long code_architecture();

struct PendingCopy {
  void* shared;
  const void* global;
  std::size_t bytes;
};
/// The running CUDA thread's unfinished asynchronous copies. The simulator aborts if a thread ends with any.
std::vector<PendingCopy>& pending_copies();

}  // namespace asr::sim

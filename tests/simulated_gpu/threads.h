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

/// What the calling thread's next kernel will cost.
void declare_cost(double bytes, double flops, bool on_tensor_cores);

/// Faults on an illegal grid. `thread` is the kernel with its arguments.
void launch_grid(const cudaLaunchConfig_t& config, const void* kernel, const char* name,
                 std::function<void()> thread);
/// Faults if any word of a kernel's argument is an address in host memory.
void check_argument(std::span<const std::byte> argument);

/// `line` tells one barrier from another. Returns whether every thread voted yes.
bool block_barrier(int line, bool vote = true);
/// Meets the whole warp, and returns the value of the lane whose number differs by `lane_mask`.
float exchange_in_warp(unsigned members, float value, int lane_mask, int line);

/// Meets the whole warp. When all have come, `collective` is called once, with each lane's record.
void meet_in_warp(void* record, void (*collective)(void* const* records), int line);

bool in_shared_memory(const void* address, std::size_t bytes);

/// For cudaFuncSetAttribute, on the current card. False if that has not so much.
bool allow_shared_memory(const void* kernel, std::size_t bytes);

/// The architecture whose PTX the kernels run from, as 80 for sm_80.
long code_architecture();

struct PendingCopy {
  void* shared;
  const void* global;
  std::size_t bytes;
};
/// The running thread's. It faults if it ends with any.
std::vector<PendingCopy>& pending_copies();

}  // namespace asr::sim

#pragma once

// Launches the CTC or transducer recursions. Block (x, y) takes utterance x: its alpha recursion if y is 0,
// and otherwise its beta.

#include <algorithm>

#include "cuda/math.cuh"

namespace asr::kernels::cuda {

// the most threads per block. With a longer transcript, each takes several labels.
constexpr unsigned widest_sweep = 512;

inline Wide* wides(const Tensor& pairs) { return static_cast<Wide*>(pairs.raw()); }

/// This thread block's index in [2 directions, batch, ...] arrays.
__device__ inline Index sweep_index() { return (Index{blockIdx.y} * gridDim.x) + blockIdx.x; }

/// Each thread block's rows of recursion state: in shared memory if they fit, and otherwise in global
/// memory.
struct SweepStates {
  Index rows;
  Index slots;
  Wide* spilt;  // [2, batch, rows, slots] in global memory; null if shared memory is used

  __device__ Wide* row(Index index) const {
    return (spilt != nullptr ? spilt + (sweep_index() * rows * slots) : shared_memory<Wide>()) +
           (index * slots);
  }
};

class SweepPlan {
 public:
  SweepPlan(const Gpu& gpu, Index batch, Index slots, bool both_ways, Index rows = 3)
      : rows_(rows),
        slots_(slots),
        launch_{{},
                {blocks_for(batch, 1), both_ways ? 2U : 1U},
                std::min(widest_sweep, blocks_for(slots, warp_size) * warp_size),
                rows * slots * sizeof(Wide)} {
    if (launch_.shared_bytes <= shared_memory_limit) return;
    launch_.shared_bytes = 0;
    spilt_ = gpu.scratch({2, batch, rows, slots, 2});
  }

  Launch launch(const Cost& cost) const { return {cost, launch_.grid, launch_.block, launch_.shared_bytes}; }
  SweepStates states() const { return {rows_, slots_, wides(spilt_)}; }

 private:
  Index rows_;
  Index slots_;
  Launch launch_;
  Tensor spilt_;
};

}  // namespace asr::kernels::cuda

#pragma once

// The launch of a lattice's recursion: block (x, y) takes utterance x, forward if y is 0 and else backward.

#include <algorithm>

#include "cuda/math.cuh"

namespace asr::kernels::cuda {

constexpr unsigned widest_sweep = 512;  // threads; each takes several slots of a longer transcript

inline Wide* wides(const Tensor& pairs) { return static_cast<Wide*>(pairs.raw()); }

/// In arrays [2, batch, ...].
__device__ inline Index sweep_index() { return (Index{blockIdx.y} * gridDim.x) + blockIdx.x; }

/// Each block's three rows of state: in shared memory if they fit, and otherwise in global memory.
struct SweepStates {
  static constexpr Index rows = 3;

  Index slots;
  Wide* spilt;  // [2, batch, rows, slots], or null

  __device__ Wide* row(Index index) const {
    return (spilt != nullptr ? spilt + (sweep_index() * rows * slots) : shared_memory<Wide>()) +
           (index * slots);
  }
};

class SweepPlan {
 public:
  SweepPlan(const Gpu& gpu, Index batch, Index slots, bool both_ways)
      : slots_(slots),
        launch_{{},
                {blocks_for(batch, 1), both_ways ? 2U : 1U},
                std::min(widest_sweep, blocks_for(slots, warp_size) * warp_size),
                SweepStates::rows * slots * sizeof(Wide)} {
    if (launch_.shared_bytes <= shared_memory_limit) return;
    launch_.shared_bytes = 0;
    spilt_ = gpu.scratch({2, batch, SweepStates::rows, slots, 2});
  }

  Launch launch(const Cost& cost) const { return {cost, launch_.grid, launch_.block, launch_.shared_bytes}; }
  SweepStates states() const { return {slots_, wides(spilt_)}; }

 private:
  Index slots_;
  Launch launch_;
  Tensor spilt_;
};

}  // namespace asr::kernels::cuda

#include "asr/kernels/rotary.h"
#include "cuda/frames.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct RotatePairs {
  Index head_size;
  const float* cos_sin;
  bool backward;
  const float* x;
  float* y;

  __device__ float rotated(Index time, Index offset, Index column) const {
    const Index half = head_size / 2;
    const Index within = static_cast<unsigned>(column) % static_cast<unsigned>(head_size);
    if (within == 2 * half) return x[offset];
    const bool first = within < half;
    const float* rotation = cos_sin + (2 * ((time * half) + (first ? within : within - half)));
    const float sine = first == backward ? rotation[1] : -rotation[1];
    return fmaf(x[first ? offset + half : offset - half], sine, x[offset] * rotation[0]);
  }

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    frame.for_each([&](auto at) {
      Pack<N> pack;
      for (int lane = 0; lane < N; ++lane)
        pack.lanes[lane] = rotated(frame.time, at.offset + lane, at.column.offset + lane);
      at.store(y, backward ? at.load(y) + pack : pack);
    });
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const Rotate& args) {
  for_each_frame(gpu, args.frames, args.width, args.backward ? nullptr : args.y,
                 {args.backward ? 12 : 8, 0, 4 * args.frames.time * args.head_size}, {{args.y}},
                 cuda::RotatePairs{args.head_size, args.cos_sin, args.backward, args.x, args.y});
}

}  // namespace asr::kernels

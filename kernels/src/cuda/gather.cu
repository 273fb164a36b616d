#include "asr/kernels/gather.h"
#include "cuda/frames.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

struct Gather {
  GatherForward args;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    const Index source = args.sources[frame.row];
    frame.for_each([&](auto at) {
      at.store(args.y, source >= 0 ? at.column.load(args.x + (source * frame.width)) : Pack<N>{});
    });
  }
};

struct Scatter {
  GatherBackward args;

  template <int N>
  __device__ void operator()(const Frame<N>& frame) const {
    frame.for_each([&](auto at) {
      Pack<N> sum{};
      for (Index j = args.bounds[frame.row]; j < args.bounds[frame.row + 1]; ++j) {
        sum = sum + at.column.load(args.dy + (args.readers[j] * frame.width));
      }
      at.column.add(args.dx + (args.targets[frame.row] * frame.width), sum);
    });
  }
};

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const GatherForward& args) {
  const Index read_bytes = 4 * std::min(args.rows, args.x_rows) * args.width;
  for_each_frame(gpu, {1, args.rows}, args.width, nullptr, {4, 4, read_bytes}, {{args.x, args.y}},
                 cuda::Gather{args});
}

void run(cuda::Gpu& gpu, const GatherBackward& args) {
  for_each_frame(gpu, {1, args.count}, args.width, nullptr, {12, 12}, {{args.dy, args.dx}},
                 cuda::Scatter{args});
}

}  // namespace asr::kernels

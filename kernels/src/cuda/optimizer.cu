#include "asr/kernels/optimizer.h"

#include <algorithm>

#include "cuda/frames.cuh"
#include "cuda/math.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

template <int N>
__global__ void __launch_bounds__(block_size)
    sum_squares_kernel(Index count, const float* x, float* of_blocks) {
  float sum = 0;
  for (Index offset = ((Index{blockIdx.x} * block_size) + threadIdx.x) * N; offset < count;
       offset += Index{gridDim.x} * block_size * N) {
    sum = fold(sum, Place<N>{offset}.load(x),
               [](float total, float value) { return fmaf(value, value, total); });
  }
  sum = reduce_along_x(sum, Sum());
  if (threadIdx.x == 0) of_blocks[blockIdx.x] = sum;
}

__global__ void __launch_bounds__(block_size)
    root_of_sum_kernel(unsigned count, const float* of_blocks, float* result) {
  float sum = 0;
  for (unsigned i = threadIdx.x; i < count; i += block_size) sum += of_blocks[i];
  sum = reduce_along_x(sum, Sum());
  if (threadIdx.x == 0) *result = sqrtf(sum);
}

template <int N>
__device__ void store_copy(const Update& update, Place<N> at, Pack<N> weights) {
  if (update.bf16_copy != nullptr) at.store(static_cast<__nv_bfloat16*>(update.bf16_copy), weights);
}

struct AdamW {
  AdamWUpdate args;

  template <int N>
  __device__ void operator()(Place<N> at) const {
    Pack<N> weights = at.load(args.update.weights);
    Pack<N> mean = at.load(args.mean);
    Pack<N> variance = at.load(args.variance);
    const Pack<N> gradients = at.load(args.update.gradients);
    for (int i = 0; i < N; ++i) {
      weights.lanes[i] =
          adamw_step(args, weights.lanes[i], gradients.lanes[i], mean.lanes[i], variance.lanes[i]);
    }
    at.store(args.update.weights, weights);
    store_copy(args.update, at, weights);
    at.store(args.mean, mean);
    at.store(args.variance, variance);
    at.store(args.update.gradients, {});
  }
};

struct Sgd {
  SgdUpdate args;

  template <int N>
  __device__ void operator()(Place<N> at) const {
    Pack<N> weights = at.load(args.update.weights);
    Pack<N> velocity = at.load(args.velocity);
    const Pack<N> gradients = at.load(args.update.gradients);
    for (int i = 0; i < N; ++i)
      weights.lanes[i] = sgd_step(args, weights.lanes[i], gradients.lanes[i], velocity.lanes[i]);
    at.store(args.update.weights, weights);
    store_copy(args.update, at, weights);
    at.store(args.velocity, velocity);
    at.store(args.update.gradients, {});
  }
};

}  // namespace

cudaError_t probe_kernels() {
  cudaFuncAttributes attributes{};
  return cudaFuncGetAttributes(&attributes, reinterpret_cast<const void*>(root_of_sum_kernel));
}

}  // namespace cuda

void run(cuda::Gpu& gpu, const Norm& args) {
  using cuda::block_size;
  const unsigned blocks = std::clamp(cuda::blocks_for(args.count, Index{16} * block_size), 1U, 1024U);
  const Tensor of_blocks = gpu.scratch({blocks});
  cuda::with_lanes(args.count, {{args.x}}, [&](auto lanes) {
    launch_kernel(gpu, cuda::sum_squares_kernel<decltype(lanes)::value>,
                  {{4 * (args.count + blocks)}, blocks, block_size, cuda::reduction_bytes}, args.count,
                  args.x, of_blocks.data());
  });
  launch_kernel(gpu, cuda::root_of_sum_kernel, {{Index{4} * blocks}, 1, block_size, cuda::reduction_bytes},
                blocks, of_blocks.data(), args.result);
}

void run(cuda::Gpu& gpu, const AdamWUpdate& args) {
  const Update& update = args.update;
  for_each_element(gpu, update.count, {update.bf16_copy != nullptr ? 34 : 32},
                   {{update.weights, update.gradients, args.mean, args.variance}}, cuda::AdamW{args});
}

void run(cuda::Gpu& gpu, const SgdUpdate& args) {
  const Update& update = args.update;
  for_each_element(gpu, update.count, {update.bf16_copy != nullptr ? 26 : 24},
                   {{update.weights, update.gradients, args.velocity}}, cuda::Sgd{args});
}

}  // namespace asr::kernels

#include "gpu/understated_kernel.h"

#include "cuda/frames.cuh"

namespace asr::test {
namespace {

struct Double {
  float* array;

  template <class Place>
  __device__ void operator()(Place at) const {
    at.store(array, at.load(array) * 2);
  }
};

}  // namespace

void run_understated_kernel(Context& ctx, Index count) {
  const Tensor values = Tensor::zeros(ctx, {count});
  for_each_element(kernels::cuda::gpu_of(ctx), count, {4}, {}, Double{values.data()});
  ctx.synchronize();
}

}  // namespace asr::test

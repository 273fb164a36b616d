// A layer norm fused with the pointwise steps before and after it. Each thread holds eight values of a frame
// in registers, so every array is read or written once. A frame takes blockDim.x threads, and a block
// blockDim.y frames at a time.

#include "asr/kernels/fused.h"
#include "cuda/column_sums.cuh"
#include "cuda/steps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

constexpr int norm_lanes = 8;
using NormPack = Pack<norm_lanes>;

struct DeviceNorm {
  explicit DeviceNorm(const FusedNorm& op)
      : frames(op.before.frames),
        width(op.before.width),
        before(op.before),
        after(op.after),
        epsilon(op.epsilon),
        scale(op.scale),
        shift(op.shift) {}

  DeviceFrames frames;
  Index width;
  DeviceSteps before;
  DeviceSteps after;
  float epsilon;
  const float* scale;
  const float* shift;
};

// The place of a thread's eight values in one frame. Every thread must call `means`, even one with no values.
struct NormPlace {
  __device__ NormPlace(const DeviceNorm& op, Index row)
      : frame{op.frames.utterance_of(row), op.frames.time_of(row), row, op.width},
        at{{(row * op.width) + (Index{threadIdx.x} * norm_lanes)}, {Index{threadIdx.x} * norm_lanes}},
        exists(frame.utterance < op.frames.batch && at.column.offset < op.width),
        is_real(exists && frame.time < op.frames.length(frame.utterance)) {}

  // The mean over the whole frame of each of K packs.
  template <std::size_t K>
  __device__ std::array<float, K> means(const std::array<NormPack, K>& packs) const {
    std::array<float, K> sums{};
    for (std::size_t k = 0; k < K; ++k)
      sums[k] = reduce_in_warp(is_real ? fold(0, packs[k], Sum()) : 0, Sum());
    if (const unsigned warps = blockDim.x / warp_size; warps > 1) {
      auto* of_warps = shared_memory<std::array<float, K>>() + (Index{threadIdx.y} * warps);
      if (threadIdx.x % warp_size == 0) of_warps[threadIdx.x / warp_size] = sums;
      __syncthreads();
      sums = {};
      for (unsigned warp = 0; warp < warps; ++warp) {
        for (std::size_t k = 0; k < K; ++k) sums[k] += of_warps[warp][k];
      }
      __syncthreads();  // all reads must finish before the next call writes shared memory
    }
    for (float& sum : sums) sum /= static_cast<float>(frame.width);
    return sums;
  }

  Frame<norm_lanes> frame;
  FramePlace<norm_lanes> at;
  bool exists;
  bool is_real;
};

struct NormArrays {
  InputView x;
  const float* residual_before;
  const float* residual_after;
  OutputView sum;
  OutputView y;
  OutputView rounded_y;
  float* moments;
};

__global__ void __launch_bounds__(block_size, 4) fused_norm_kernel(DeviceNorm op, NormArrays arrays) {
  const NormPlace own(op, (Index{blockIdx.x} * blockDim.y) + threadIdx.y);
  const FramePlace<norm_lanes>& at = own.at;
  NormPack sum{};
  if (own.is_real) {
    const NormPack x = at.load(arrays.x);
    if (arrays.residual_before != nullptr) sum = at.load(arrays.residual_before);
    sum = sum + op.before.dropped(op.before.biased(x, at.column), op.before.mask_of(own.frame), at.column);
  }
  if (own.exists && arrays.sum) at.write(arrays.sum, sum);
  const float mean = own.means(std::array{sum})[0];
  const NormPack centred = each([=](float value) { return value - mean; }, sum);
  const float inverse = 1 / sqrtf(own.means(std::array{centred * centred})[0] + op.epsilon);
  if (!own.exists) return;
  NormPack y{};
  if (own.is_real) {
    y = op.after.activation.values((centred * inverse * at.column.load(op.scale)) + at.column.load(op.shift));
    y = op.after.dropped(y, op.after.mask_of(own.frame), at.column);
    if (arrays.residual_after != nullptr) y = y + at.load(arrays.residual_after);
    if (threadIdx.x == 0) Place<2>{2 * own.frame.row}.store(arrays.moments, {{mean, inverse}});
  }
  at.write(arrays.y, y);
  if (arrays.rounded_y) at.write(arrays.rounded_y, y);
}

struct NormGradients {
  InputView x;
  const float* sum;
  const float* moments;
  InputView dy;
  const float* dsum;
  OutputView dresidual_after;
  OutputView dresidual_before;
  OutputView dx;
};

// With n the normalised sum, and g the gradient of n: dsum += (g - mean(g) - n * mean(g * n)) / deviation.
// `partial` is [3, gridDim.x, width]: the partial gradients of the bias, the scale and the shift.
// NOLINTBEGIN(readability-function-cognitive-complexity): each optional array is one condition
__global__ void __launch_bounds__(block_size, 2)
    fused_norm_backward_kernel(DeviceNorm op, NormGradients arrays, float* partial) {
  std::array<NormPack, 3> sums{};
  for (Index first = Index{blockIdx.x} * blockDim.y; first < op.frames.batch * op.frames.time;
       first += Index{gridDim.x} * blockDim.y) {
    const NormPlace own(op, first + threadIdx.y);
    const FramePlace<norm_lanes>& at = own.at;
    NormPack n{};
    NormPack g{};
    NormPack dsum{};
    float inverse = 0;
    if (own.is_real) {
      n = arrays.sum != nullptr ? at.load(arrays.sum) : op.before.biased(at.load(arrays.x), at.column);
      if (arrays.dy) g = at.load(arrays.dy);
      if (arrays.dsum != nullptr) dsum = at.load(arrays.dsum);
      if (arrays.dresidual_after) at.write(arrays.dresidual_after, g);
      const Pack<2> moments = Place<2>{2 * own.frame.row}.load(arrays.moments);
      inverse = moments.lanes[1];
      n = each([=](float value) { return (value - moments.lanes[0]) * inverse; }, n);
      const NormPack scale = at.column.load(op.scale);
      g = op.after.dropped(g, op.after.mask_of(own.frame), at.column);
      if (op.after.activation.function != Activation::none)
        g = g * op.after.activation.slopes((n * scale) + at.column.load(op.shift));
      sums[1] = sums[1] + (g * n);
      sums[2] = sums[2] + g;
      g = g * scale;
    }
    const std::array<float, 2> means = own.means(std::array{g, g * n});
    if (own.is_real) {
      dsum = dsum +
             each([=](float own_g, float own_n) { return inverse * (own_g - means[0] - (own_n * means[1])); },
                  g, n);
      if (arrays.dresidual_before) at.write(arrays.dresidual_before, dsum);
      dsum = op.before.dropped(dsum, op.before.mask_of(own.frame), at.column);
      if (arrays.dx) at.write(arrays.dx, dsum);
      sums[0] = sums[0] + dsum;
    } else if (own.exists) {
      at.clear(arrays.dresidual_after);
      at.clear(arrays.dresidual_before);
      at.clear(arrays.dx);
    }
  }
  const Index column = Index{threadIdx.x} * norm_lanes;
#pragma unroll
  for (int k = 0; k < 3; ++k) {
    const NormPack total = sum_along_y(sums[k]);
    if (threadIdx.y == 0 && column < op.width)
      Place<norm_lanes>{(((Index{k} * gridDim.x) + blockIdx.x) * op.width) + column}.store(partial, total);
  }
}

// NOLINTEND(readability-function-cognitive-complexity)

dim3 norm_block(Index width) {
  const unsigned threads = blocks_for(width, Index{warp_size} * norm_lanes) * warp_size;
  return {threads, block_size / threads};
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const FusedNormForward& args) {
  using namespace cuda;
  const Frames& frames = args.op.before.frames;
  const Index width = args.op.before.width;
  const dim3 block = norm_block(width);
  const Index written = bytes_of(args.sum, args.y, args.rounded_y);
  const Traffic read{bytes_of(args.x, args.residual_before, args.residual_after), 8,
                     (8 * width) + bias_bytes(args.op.before.bias)};
  const Launch launch{{traffic_bytes(frames, width, read) + (frames.batch * frames.time * width * written)},
                      blocks_for(frames.batch * frames.time, block.y),
                      block,
                      reduction_bytes};
  launch_kernel(gpu, fused_norm_kernel, launch, DeviceNorm(args.op),
                NormArrays{args.x, args.residual_before, args.residual_after, args.sum, args.y,
                           args.rounded_y, args.moments});
}

void run(cuda::Gpu& gpu, const FusedNormBackward& args) {
  using namespace cuda;
  const Frames& frames = args.op.before.frames;
  const Index width = args.op.before.width;
  if (frames.batch * frames.time == 0) return;
  const dim3 block = norm_block(width);
  const unsigned shares =
      row_shares(frames.batch * frames.time, block.y, 1, 264);  // 264 is two blocks for each SM of an H100
  const Tensor partial = gpu.scratch({3, shares, width});
  const InputView input = args.sum != nullptr ? args.sum : args.x;
  const Traffic traffic{
      bytes_of(input, args.dy, args.dsum, args.dresidual_after, args.dresidual_before, args.dx), 8,
      (4 * width) + static_cast<Index>(partial.bytes())};
  launch_kernel(gpu, fused_norm_backward_kernel,
                {{traffic_bytes(frames, width, traffic, {args.dresidual_before, args.dx})},
                 shares,
                 block,
                 sizeof(NormPack) * block_size},
                DeviceNorm(args.op),
                NormGradients{args.x, args.sum, args.moments, args.dy, args.dsum, args.dresidual_after,
                              args.dresidual_before, args.dx},
                partial.data());
  const Index each = shares * width;
  const Index period = args.dbias != nullptr ? args.op.before.bias.period : width;
  submit_sums(gpu,
              {{partial, 0, each / period, period, period, args.dbias},
               {partial, each, shares, width, width, args.dscale},
               {partial, 2 * each, shares, width, width, args.dshift}},
              args.pending);
}

}  // namespace asr::kernels

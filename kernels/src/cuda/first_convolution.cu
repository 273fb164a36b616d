// A network's first convolution has so few taps that recomputing it costs less than storing it. So its large
// output is written once, already normalised and activated.
//
// Block (x, y) takes 128 channels and a chunk of one utterance's positions, whose input patches (im2col) it
// gathers in shared memory. A thread holds four channels' weights, and each warp takes every eighth position.

#include "asr/kernels/fused.h"
#include "cuda/column_sums.cuh"
#include "cuda/steps.cuh"

namespace asr::kernels {
namespace cuda {
namespace {

constexpr int first_taps = FirstConvolution::max_taps;
constexpr int chunk_positions = 512;

using Patch = Pack<first_taps>;
using Channels = Pack<4>;

struct DeviceFirstConvolution {
  explicit DeviceFirstConvolution(const FirstConvolution& op)
      : input(op.shape.input),
        output(op.shape.output),
        input_bands(op.shape.input_bands),
        output_bands(extent(op.shape.output_bands)),
        channels(op.shape.output_channels),
        time(op.shape.time),
        band(op.shape.band),
        taps(extent(time.kernel * band.kernel)),
        chunks(blocks_for(extent(output.time * output_bands), chunk_positions)),
        activation{op.function, op.ceiling},
        x(op.x),
        weight(op.weight),
        bias(op.bias) {}

  DeviceFrames input;
  DeviceFrames output;
  Index input_bands;
  int output_bands;
  Index channels;
  ConvolutionAxis time;
  ConvolutionAxis band;
  int taps;
  unsigned chunks;  // the number of chunks per utterance
  DeviceActivation activation;
  const float* x;
  const float* weight;
  const float* bias;
};

struct Chunk {
  __device__ explicit Chunk(const DeviceFirstConvolution& all)
      : op(all),
        utterance(blockIdx.x / op.chunks),
        channel(((Index{blockIdx.y} * warp_size) + threadIdx.x) * 4),
        is_active(channel < op.channels),
        first(static_cast<int>(blockIdx.x % op.chunks) * chunk_positions),
        real(positions_in(op.output.length(utterance))),
        padded(positions_in(op.output.time)) {
    for (unsigned i = (threadIdx.y * warp_size) + threadIdx.x; static_cast<int>(i) < real; i += block_size)
      patches()[i] = gather(first + static_cast<int>(i));
#pragma unroll
    for (int tap = 0; tap < first_taps; ++tap) {
      for (int lane = 0; lane < 4; ++lane)
        weights[tap].lanes[lane] =
            is_active && tap < op.taps ? op.weight[((channel + lane) * op.taps) + tap] : 0;
    }
    bias = is_active && op.bias != nullptr ? Place<4>{channel}.load(op.bias) : Channels{};
    __syncthreads();
  }

  __device__ static Patch* patches() { return shared_memory<Patch>(); }

  __device__ Channels convolve(const Patch& patch) const {
    Channels sums = bias;
#pragma unroll
    for (int tap = 0; tap < first_taps; ++tap) sums = sums + (weights[tap] * patch.lanes[tap]);
    return sums;
  }

  // The place in the output of this thread's channels, at the chunk's position i.
  __device__ Place<4> place(int i) const {
    return {(((utterance * op.output.time * op.output_bands) + first + i) * op.channels) + channel};
  }

  // Calls `body(i)` for each of this thread's output positions in the chunk that is below `end`.
  template <class Body>
  __device__ void for_each(int end, Body body) const {
    for (auto i = static_cast<int>(threadIdx.y); is_active && i < end; i += int{rows_in_flight}) body(i);
  }

  __device__ int positions_in(Index frames) const {
    const int left = (static_cast<int>(frames) * op.output_bands) - first;
    return left < chunk_positions ? left : chunk_positions;
  }

  __device__ Patch gather(int position) const {
    const Index top = (position / op.output_bands * op.time.stride) - op.time.pad_before;
    const Index left = (position % op.output_bands * op.band.stride) - op.band.pad_before;
    const auto across = static_cast<int>(op.band.kernel);
    Patch patch;
#pragma unroll
    for (int tap = 0; tap < first_taps; ++tap) {
      const Index time = top + (tap / across);
      const Index band = left + (tap % across);
      const bool inside = tap < op.taps && time >= 0 && time < op.input.length(utterance) && band >= 0 &&
                          band < op.input_bands;
      patch.lanes[tap] = inside ? op.x[(((utterance * op.input.time) + time) * op.input_bands) + band] : 0;
    }
    return patch;
  }

  const DeviceFirstConvolution& op;
  Index utterance;
  Index channel;
  bool is_active;
  int first;
  int real;  // the number of unpadded positions; 0 or less for a chunk in the padding
  int padded;
  std::array<Channels, first_taps> weights;
  Channels bias;
};

// `partial` is [gridDim.x, 2, channels]: each chunk's mean, and its sum of squared deviations.
__global__ void __launch_bounds__(block_size, 2)
    first_moments_kernel(DeviceFirstConvolution op, float* partial) {
  const Chunk chunk(op);
  if (chunk.real <= 0) return;
  const Channels pivot = chunk.convolve(Chunk::patches()[0]);  // a shift that avoids cancellation
  Channels sums{};
  Channels squares{};
  chunk.for_each(chunk.real, [&](int i) {
    const Channels deviation = chunk.convolve(Chunk::patches()[i]) - pivot;
    sums = sums + deviation;
    squares = squares + (deviation * deviation);
  });
  sums = sum_along_y(sums);
  squares = sum_along_y(squares);
  if (threadIdx.y != 0 || !chunk.is_active) return;
  const Channels shift = sums * (1 / static_cast<float>(chunk.real));
  const Place<4> at{(2 * Index{blockIdx.x} * op.channels) + chunk.channel};
  at.store(partial, pivot + shift);
  at.store(partial + op.channels, squares - (sums * shift));
}

// Merges the means and variances of an utterance's chunks in order, by Chan's parallel algorithm.
struct MergeMoments {
  DeviceFirstConvolution op;
  const float* partial;
  const float* scale;
  float epsilon;
  float* moments;  // [batch, 2, channels]: the mean, and scale / standard deviation

  __device__ void operator()(Place<1> at) const {
    const Index utterance = at.offset / op.channels;
    const Index channel = at.offset % op.channels;
    const Index positions = op.output.length(utterance) * op.output_bands;
    const float* own = partial + (2 * utterance * op.chunks * op.channels) + channel;
    float mean = 0;
    float squares = 0;
    for (Index done = 0; done < positions; done += chunk_positions, own += 2 * op.channels) {
      const Index count = std::min(Index{chunk_positions}, positions - done);
      const float share = static_cast<float>(count) / static_cast<float>(done + count);
      const float distance = own[0] - mean;
      mean = fmaf(distance, share, mean);
      squares += fmaf(distance * distance, share * static_cast<float>(done), own[op.channels]);
    }
    const float variance = squares / fmaxf(static_cast<float>(positions), 1);
    moments[(2 * utterance * op.channels) + channel] = mean;
    moments[(((2 * utterance) + 1) * op.channels) + channel] =
        scale[channel] / sqrtf((variance < 0 ? 0 : variance) + epsilon);
  }
};

__global__ void __launch_bounds__(block_size, 2)
    first_convolution_kernel(DeviceFirstConvolution op, const float* moments, const float* shifts,
                             OutputView y) {
  const Chunk chunk(op);
  Channels mean{};
  Channels gain{{1, 1, 1, 1}};
  Channels shift{};
  if (moments != nullptr && chunk.is_active) {
    const Place<4> at{(2 * chunk.utterance * op.channels) + chunk.channel};
    mean = at.load(moments);
    gain = at.load(moments + op.channels);
    shift = Place<4>{chunk.channel}.load(shifts);
  }
  chunk.for_each(chunk.padded, [&](int i) {
    chunk.place(i).write(
        y, i < chunk.real
               ? op.activation.values(((chunk.convolve(Chunk::patches()[i]) - mean) * gain) + shift)
               : Channels{});
  });
}

// `partial` is [gridDim.x, channels * taps + channels]: the partial gradients of the weights, then of the
// biases.
__global__ void __launch_bounds__(block_size, 1)
    first_convolution_backward_kernel(DeviceFirstConvolution op, InputView dy, float* partial) {
  const Chunk chunk(op);
  std::array<Channels, first_taps> dweights{};
  Channels dbias{};
  // Register use allows few resident warps, so each keeps several loads in flight to hide latency.
  constexpr int ahead = 8;
  constexpr int step = rows_in_flight;
  for (auto first = static_cast<int>(threadIdx.y); chunk.is_active && first < chunk.real;
       first += ahead * step) {
    std::array<Channels, ahead> upstream{};
#pragma unroll
    for (int k = 0; k < ahead; ++k)
      upstream[k] = chunk.place(std::min(first + (k * step), chunk.real - 1)).load(dy);
#pragma unroll
    for (int k = 0; k < ahead; ++k) {
      if (first + (k * step) >= chunk.real) break;
      const Patch patch = Chunk::patches()[first + (k * step)];
      const Channels slopes = upstream[k] * op.activation.slopes(chunk.convolve(patch));
      dbias = dbias + slopes;
#pragma unroll
      for (int tap = 0; tap < first_taps; ++tap) dweights[tap] = dweights[tap] + (slopes * patch.lanes[tap]);
    }
  }
  float* own = partial + (Index{blockIdx.x} * op.channels * (op.taps + 1));
  const bool writes = threadIdx.y == 0 && chunk.is_active;
#pragma unroll
  for (int tap = 0; tap < first_taps; ++tap) {
    const Channels total = sum_along_y(dweights[tap]);
    for (int lane = 0; lane < 4; ++lane) {
      if (writes && tap < op.taps) own[((chunk.channel + lane) * op.taps) + tap] = total.lanes[lane];
    }
  }
  dbias = sum_along_y(dbias);
  if (writes) Place<4>{(op.channels * op.taps) + chunk.channel}.store(own, dbias);
}

// The launch of a kernel that computes the convolution `matmuls` times, and moves `bytes` besides its input
// and weights.
Launch first_launch(const FirstConvolution& op, Index matmuls, Index bytes) {
  const ConvolutionShape& shape = op.shape;
  const DeviceFirstConvolution device(op);
  const Index weights = shape.output_channels * device.taps;
  return {{traffic_bytes(shape.input, shape.input_bands, {4, 0, bytes + (4 * weights)}),
           2 * matmuls * real_frames(shape.output) * shape.output_bands * weights},
          {static_cast<unsigned>(extent(shape.output.batch * device.chunks)),
           blocks_for(shape.output_channels, Index{4} * warp_size)},
          {warp_size, rows_in_flight},
          sizeof(Patch) * chunk_positions};
}

}  // namespace
}  // namespace cuda

void run(cuda::Gpu& gpu, const FirstConvolutionForward& args) {
  using namespace cuda;
  const DeviceFirstConvolution op(args.op);
  const Index batch = op.output.batch;
  Tensor moments;
  if (args.scale != nullptr) {
    const Tensor partial = gpu.scratch({batch * op.chunks, 2, op.channels});
    moments = gpu.scratch({batch, 2, op.channels});
    launch_kernel(gpu, first_moments_kernel, first_launch(args.op, 1, static_cast<Index>(partial.bytes())),
                  op, partial.data());
    for_each_index(gpu, batch * op.channels, {Index{8} * (op.chunks + 1), 0, 4 * op.channels},
                   MergeMoments{op, partial.data(), args.scale, args.epsilon, moments.data()});
  }
  const Index written = batch * op.output.time * op.output_bands * op.channels * bytes_of(args.y);
  launch_kernel(gpu, first_convolution_kernel, first_launch(args.op, 1, written), op, moments.data(),
                args.shift, args.y);
}

void run(cuda::Gpu& gpu, const FirstConvolutionBackward& args) {
  using namespace cuda;
  const DeviceFirstConvolution op(args.op);
  const Index rows = op.output.batch * op.chunks;
  const Index weights = op.channels * op.taps;
  const Tensor partial = gpu.scratch({rows, weights + op.channels});
  const Index bytes = traffic_bytes(args.op.shape.output, op.output_bands * op.channels,
                                    {bytes_of(args.dy), 0, static_cast<Index>(partial.bytes())});
  launch_kernel(gpu, first_convolution_backward_kernel, first_launch(args.op, 2, bytes), op, args.dy,
                partial.data());
  submit_sums(gpu,
              {{partial, 0, rows, partial.dim(1), weights, args.dweight},
               {partial, weights, rows, partial.dim(1), op.channels, args.dbias}},
              args.pending);
}

}  // namespace asr::kernels

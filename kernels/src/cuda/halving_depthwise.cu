// Block (x, y) takes 128 channels and a chunk of one utterance's output positions. A thread keeps the nine
// taps of four channels in registers, and each warp takes every eighth position. Neighbouring windows
// overlap, and the cache serves the repeated reads.

#include "cuda/halving_depthwise.h"

#include "cuda/column_sums.cuh"

namespace asr::kernels::cuda {
namespace {

constexpr int halving_taps = 9;
constexpr int halving_chunk = 256;  // the output positions of a thread block

using HalvingTaps = std::array<Pack<4>, halving_taps>;

// The layout of one side of the convolution: [batch, time, bands, channels].
struct Plane {
  DeviceFrames frames;
  int bands;
};

struct DeviceHalving {
  DeviceHalving(const ConvolutionShape& shape, const WeightView& weights)
      : input{shape.input, extent(shape.input_bands)},
        output{shape.output, extent(shape.output_bands)},
        channels(extent(shape.groups)),
        chunks(blocks_for(extent(shape.output.time * shape.output_bands), halving_chunk)),
        weight(weights.values.f32()) {}

  Plane input;
  Plane output;
  int channels;
  unsigned chunks;  // the number of chunks per utterance
  const float* weight;
};

// One utterance's part of a plane, as seen by the thread that has four of its channels.
struct PlaneView {
  __device__ PlaneView(const Plane& plane, int all_channels, Index utterance, int channel)
      : start((utterance * plane.frames.time * plane.bands * all_channels) + channel),
        length(static_cast<int>(plane.frames.length(utterance))),
        time(static_cast<int>(plane.frames.time)),
        bands(plane.bands),
        channels(all_channels) {}

  __device__ bool is_real(int frame, int band) const {
    return frame >= 0 && frame < length && band >= 0 && band < bands;
  }
  __device__ bool exists(int frame, int band) const { return frame < time && band < bands; }
  __device__ Place<4> place(int frame, int band) const {
    return {start + (((Index{frame} * bands) + band) * channels)};
  }
  // Returns zeros outside the utterance.
  template <class T>
  __device__ Pack<4> load(const T* array, int frame, int band) const {
    // Loading from a valid place and then selecting leaves no branch between a thread's loads, so that they
    // are all in flight together.
    const bool inside = is_real(frame, band);
    const Pack<4> pack = place(inside ? frame : 0, inside ? band : 0).load(array);
    return each([=](float lane) { return inside ? lane : 0; }, pack);
  }

  Index start;
  int length;
  int time;
  int bands;
  int channels;
};

struct HalvingChunk {
  __device__ explicit HalvingChunk(const DeviceHalving& op)
      : channel(static_cast<int>((blockIdx.y * warp_size) + threadIdx.x) * 4),
        is_active(channel < op.channels),
        first(static_cast<int>(blockIdx.x % op.chunks) * halving_chunk),
        input(op.input, op.channels, blockIdx.x / op.chunks, channel),
        output(op.output, op.channels, blockIdx.x / op.chunks, channel) {
#pragma unroll
    for (int tap = 0; tap < halving_taps; ++tap) {
#pragma unroll
      for (int lane = 0; lane < 4; ++lane)
        taps[tap].lanes[lane] = is_active ? op.weight[((channel + lane) * halving_taps) + tap] : 0;
    }
  }

  // Calls `body(frame, band)` for each of this thread's output positions, those in the padding included.
  template <class Body>
  __device__ void for_each(Body body) const {
    const int end = is_active ? std::min(first + halving_chunk, output.time * output.bands) : 0;
    for (int at = first + static_cast<int>(threadIdx.y); at < end; at += int{rows_in_flight})
      body(at / output.bands, at % output.bands);
  }

  int channel;
  bool is_active;
  int first;
  PlaneView input;
  PlaneView output;
  HalvingTaps taps;
};

__device__ Pack<4> multiply_add(Pack<4> a, Pack<4> b, Pack<4> sum) {
  return each([](float left, float right, float added) { return fmaf(left, right, added); }, a, b, sum);
}

template <class T>
__global__ void __launch_bounds__(block_size, 2)
    halving_kernel(DeviceHalving op, const T* x, const float* bias, OutputView y) {
  const HalvingChunk chunk(op);
  const Pack<4> base = bias != nullptr && chunk.is_active ? Place<4>{chunk.channel}.load(bias) : Pack<4>{};
  chunk.for_each([&](int frame, int band) {
    Pack<4> sum{};
    if (frame < chunk.output.length) {
      sum = base;
#pragma unroll
      for (int tap = 0; tap < halving_taps; ++tap) {
        const Pack<4> value = chunk.input.load(x, (2 * frame) - 1 + (tap / 3), (2 * band) - 1 + (tap % 3));
        sum = multiply_add(chunk.taps[tap], value, sum);
      }
    }
    chunk.output.place(frame, band).write(y, sum);
  });
}

// The places in their 2 x 2 squares of the input and the output that a tap connects. Along each axis, the
// middle tap reads the even input, and the first tap is that of the next output.
constexpr int input_of_tap(int tap) { return (tap / 3 == 1 ? 0 : 2) + (tap % 3 == 1 ? 0 : 1); }
constexpr int output_of_tap(int tap) { return (tap / 3 == 0 ? 2 : 0) + (tap % 3 == 0 ? 1 : 0); }

// Output position (t, b) owns the 2 x 2 inputs from (2t, 2b), which only the 2 x 2 outputs from (t, b) read.
// `partial` is [gridDim.x, channels * 9]: the partial gradients of the weights.
template <class T, class U>
__global__ void __launch_bounds__(block_size, 1)
    halving_backward_kernel(DeviceHalving op, const T* x, const U* dy, OutputView dx, float* partial) {
  const HalvingChunk chunk(op);
  HalvingTaps dtaps{};
  chunk.for_each([&](int frame, int band) {
    std::array<Pack<4>, 4> dinputs{};
    if (2 * frame < chunk.input.length) {
      std::array<Pack<4>, 4> inputs;
      std::array<Pack<4>, 4> upstream;
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        inputs[i] = chunk.input.load(x, (2 * frame) + (i / 2), (2 * band) + (i % 2));
        upstream[i] = chunk.output.load(dy, frame + (i / 2), band + (i % 2));
      }
#pragma unroll
      for (int tap = 0; tap < halving_taps; ++tap) {
        const int from = input_of_tap(tap);
        const int to = output_of_tap(tap);
        dinputs[from] = multiply_add(chunk.taps[tap], upstream[to], dinputs[from]);
        dtaps[tap] = multiply_add(inputs[from], upstream[to], dtaps[tap]);
      }
    }
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const int own_frame = (2 * frame) + (i / 2);
      const int own_band = (2 * band) + (i % 2);
      if (dx && chunk.input.is_real(own_frame, own_band)) {
        chunk.input.place(own_frame, own_band).write(dx, dinputs[i]);
      } else if (chunk.input.exists(own_frame, own_band)) {
        chunk.input.place(own_frame, own_band).clear(dx);
      }
    }
  });
  float* const own = partial + (Index{blockIdx.x} * op.channels * halving_taps);
#pragma unroll
  for (int tap = 0; tap < halving_taps; ++tap) {
    const Pack<4> total = sum_along_y(dtaps[tap]);
#pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      if (threadIdx.y == 0 && chunk.is_active)
        own[((chunk.channel + lane) * halving_taps) + tap] = total.lanes[lane];
    }
  }
}

// Calls `body` with a pointer of the array's own element type.
template <class Body>
void with_elements(InputView array, const Body& body) {
  if (array.type == DType::bf16) {
    body(static_cast<const __nv_bfloat16*>(array.data));
  } else {
    body(array.f32());
  }
}

// The launch of a kernel that computes the convolution `matmuls` times, and moves `bytes` besides its
// weights.
Launch halving_launch(const ConvolutionShape& shape, const DeviceHalving& op, Index matmuls, Index bytes) {
  const Index weights = shape.groups * halving_taps;
  return {{bytes + (4 * weights), 2 * matmuls * real_frames(shape.output) * shape.output_bands * weights},
          {static_cast<unsigned>(extent(shape.output.batch * op.chunks)),
           blocks_for(shape.groups, Index{4} * warp_size)},
          {warp_size, rows_in_flight},
          sizeof(Pack<4>) * block_size};
}

}  // namespace

void halving_depthwise_forward(const Gpu& gpu, const ConvolutionForward& args) {
  const ConvolutionShape& shape = args.shape;
  const DeviceHalving op(shape, args.weight);
  const Index bytes =
      traffic_bytes(shape.input, shape.input_bands * shape.groups, {bytes_of(args.x)}) +
      traffic_bytes(shape.output, shape.output_bands * shape.groups, {bytes_of(args.y)}, args.y);
  with_elements(args.x, [&]<class T>(const T* x) {
    launch_kernel(gpu, halving_kernel<T>, halving_launch(shape, op, 1, bytes), op, x, args.bias, args.y);
  });
}

void halving_depthwise_backward(const Gpu& gpu, const ConvolutionBackward& args) {
  const ConvolutionShape& shape = args.shape;
  const DeviceHalving op(shape, args.weight);
  const Index weights = shape.groups * halving_taps;
  const Tensor partial = gpu.scratch({shape.output.batch * op.chunks, weights});
  const Index bytes =
      traffic_bytes(shape.input, shape.input_bands * shape.groups, {bytes_of(args.x, args.dx)}, args.dx) +
      traffic_bytes(shape.output, shape.output_bands * shape.groups,
                    {bytes_of(args.dy), 0, static_cast<Index>(partial.bytes())});
  with_elements(args.x, [&]<class T>(const T* x) {
    with_elements(args.dy, [&]<class U>(const U* dy) {
      launch_kernel(gpu, halving_backward_kernel<T, U>, halving_launch(shape, op, 2, bytes), op, x, dy,
                    args.dx, partial.data());
    });
  });
  submit_sums(gpu, {{partial, 0, partial.dim(0), weights, weights, args.dweight}}, nullptr);
}

}  // namespace asr::kernels::cuda

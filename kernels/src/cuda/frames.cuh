#pragma once

// Launch helpers for kernels that work frame by frame: a warp takes each frame, or a thread block if frames
// are wide.

#include <numeric>

#include "asr/kernels/pointwise.h"
#include "cuda/pack.cuh"

namespace asr::kernels::cuda {

/// `Frames`, in a form that device code can use. Null lengths mean that there is no padding.
struct DeviceFrames {
  DeviceFrames(const Frames& frames) : batch(frames.batch), time(frames.time), lengths(frames.lengths) {
    extent(batch * time);
  }

  __device__ Index length(Index utterance) const { return lengths == nullptr ? time : lengths[utterance]; }

  // Divides in 32 bits, which is several times faster on a GPU. There are fewer than 2^31 rows.
  __device__ Index utterance_of(Index row) const {
    return static_cast<unsigned>(row) / static_cast<unsigned>(time);
  }
  __device__ Index time_of(Index row) const {
    return static_cast<unsigned>(row) % static_cast<unsigned>(time);
  }

  Index batch;
  Index time;
  const std::int32_t* lengths;
};

inline Index real_frames(const Frames& frames) {
  if (frames.host_lengths == nullptr) return frames.batch * frames.time;
  return std::accumulate(frames.host_lengths, frames.host_lengths + frames.batch, Index{0});
}

/// The output arrays whose padding a kernel zeroes, unless it accumulates into them.
struct Outputs {
  Outputs(float* values = nullptr) : first(values) {}
  Outputs(OutputView one, OutputView other = {}) : first(one), second(other) {}

  template <int N>
  __device__ void clear(Place<N> at) const {
    at.clear(first);
    at.clear(second);
  }

  OutputView first;
  OutputView second;
};

inline Index traffic_bytes(const Frames& frames, Index width, const Traffic& traffic,
                           const Outputs& outputs = {}) {
  const Index real = real_frames(frames);
  Index cleared = 0;
  for (const OutputView& output : {outputs.first, outputs.second})
    cleared += output.accumulate ? 0 : bytes_of(output);
  return (real * ((width * traffic.per_element) + traffic.per_frame)) + traffic.once +
         (((frames.batch * frames.time) - real) * width * cleared);
}

inline Index bias_bytes(const Bias& bias) { return bytes_of(bias.values) * bias.period; }

template <int N>
__device__ Pack<N> load_bias(const Bias& bias, Place<N> column) {
  if (column.offset >= bias.period)
    column.offset = static_cast<unsigned>(column.offset) % static_cast<unsigned>(bias.period);
  return column.load(bias.values);
}

/// A pack's position in [batch, time, width] arrays, and its `column` for [width] arrays such as a bias.
template <int N>
struct FramePlace : Place<N> {
  Place<N> column;
};

/// One frame, as seen by each of the threads that share it. All of them must call each reduction.
template <int N>
struct Frame {
  Index utterance;
  Index time;
  Index row;  // utterance * frames.time + time
  Index width;

  __device__ static bool leads() { return threadIdx.x == 0; }

  /// The same frame, in an array of another layout.
  __device__ Frame at_row(Index other) const { return {utterance, time, other, width}; }

  /// Calls `body(at)` for each vector of the frame's columns that this thread handles.
  template <class Body>
  __device__ void for_each(Body body) const {
    for (Index column = Index{threadIdx.x} * N; column < width; column += Index{blockDim.x} * N) {
      body(FramePlace<N>{{(row * width) + column}, {column}});
    }
  }

  /// Reduces the packs `term(at)` over the whole frame with `combine`.
  template <class Combine, class Term>
  __device__ float reduce(float start, Combine combine, Term term) const {
    for_each([&](auto at) { start = fold(start, term(at), combine); });
    return reduce_along_x(start, combine);
  }

  template <class Term>
  __device__ float sum(Term term) const {
    return reduce(0, Sum(), term);
  }
};

// Three resident blocks allow 80 registers per thread. Without this bound, ptxas spills to fit more blocks.
template <int N, class Op>
__global__ void __launch_bounds__(block_size, 3)
    frame_kernel(DeviceFrames frames, Index width, Outputs outputs, Op op) {
  const Index row = (Index{blockIdx.x} * blockDim.y) + threadIdx.y;
  const Frame<N> frame{frames.utterance_of(row), frames.time_of(row), row, width};
  if (frame.utterance >= frames.batch) return;
  if (frame.time < frames.length(frame.utterance)) {
    op(frame);
  } else {
    frame.for_each([&](auto at) { outputs.clear(at); });
  }
}

/// Calls `op(frame)` for each unpadded frame, and zeroes the padding of `outputs`.
template <int Wide = 4, class Op>
void for_each_frame(const Gpu& gpu, const Frames& frames, Index width, const Outputs& outputs,
                    const Traffic& traffic, const Access& access, const Op& op) {
  constexpr Index widest_for_a_warp = 1024;
  const dim3 block = width > widest_for_a_warp ? dim3(block_size) : dim3(warp_size, block_size / warp_size);
  const Launch launch{{traffic_bytes(frames, width, traffic, outputs)},
                      blocks_for(frames.batch * frames.time, block.y),
                      block,
                      reduction_bytes};
  with_lanes<Wide>(width, access, [&](auto lanes) {
    launch_kernel(gpu, frame_kernel<decltype(lanes)::value, Op>, launch, DeviceFrames(frames), width, outputs,
                  op);
  });
}

template <int N, class Op>
__global__ void __launch_bounds__(block_size) element_kernel(Index count, Op op) {
  const Index offset = ((Index{blockIdx.x} * block_size) + threadIdx.x) * N;
  if (offset < count) op(Place<N>{offset});
}

/// Launches an elementwise kernel: calls `op(at)` for each pack of flat arrays of `count` elements.
template <class Op>
void for_each_element(const Gpu& gpu, Index count, const Traffic& traffic, const Access& access,
                      const Op& op) {
  with_lanes(count, access, [&](auto lanes) {
    constexpr int n = decltype(lanes)::value;
    launch_kernel(gpu, element_kernel<n, Op>,
                  {{traffic_bytes({1, 1}, count, traffic)}, blocks_for(count, Index{block_size} * n)}, count,
                  op);
  });
}

/// Calls `op(at)` for each index below `count`, with one thread per index.
template <class Op>
void for_each_index(const Gpu& gpu, Index count, const Traffic& traffic, const Op& op) {
  launch_kernel(gpu, element_kernel<1, Op>,
                {{traffic_bytes({1, 1}, count, traffic)}, blocks_for(count, block_size)}, count, op);
}

}  // namespace asr::kernels::cuda

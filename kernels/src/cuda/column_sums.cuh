#pragma once

// Sums over all real frames, for the gradients of biases and scales. Two passes keep the order fixed, where
// atomic adds would not.

#include <algorithm>

#include "cuda/frames.cuh"

namespace asr::kernels::cuda {

constexpr unsigned rows_in_flight = block_size / warp_size;

__device__ inline unsigned shared_row(unsigned k, unsigned y) {
  return ((k * rows_in_flight) + y) * warp_size;
}

// Block (x, y) sums a warp's width of columns over the y-th share of the rows. partial: [K, gridDim.y,
// width].
template <int N, int K, class Terms>
__global__ void __launch_bounds__(block_size)
    partial_sums_kernel(DeviceFrames frames, Index width, Terms terms, float* partial) {
  const Index column = ((Index{blockIdx.x} * warp_size) + threadIdx.x) * N;
  std::array<Pack<N>, K> sums{};
  for (Index row = (Index{blockIdx.y} * rows_in_flight) + threadIdx.y;
       column < width && row < frames.batch * frames.time; row += Index{gridDim.y} * rows_in_flight) {
    if (frames.time_of(row) >= frames.length(frames.utterance_of(row))) continue;
    const std::array<Pack<N>, K> found = terms(row, Place<N>{(row * width) + column});
    for (int k = 0; k < K; ++k) sums[k] = sums[k] + found[k];
  }

  auto* shared = shared_memory<Pack<N>>() + threadIdx.x;  // [K, rows_in_flight, warp_size]
  for (int k = 0; k < K; ++k) shared[shared_row(k, threadIdx.y)] = sums[k];
  __syncthreads();
  const unsigned k = threadIdx.y;
  if (k >= K || column >= width) return;
  Pack<N> total{};
  for (unsigned y = 0; y < rows_in_flight; ++y) total = total + shared[shared_row(k, y)];
  Place<N>{(((Index{k} * gridDim.y) + blockIdx.y) * width) + column}.store(partial, total);
}

// totals[k] [period] += partial [K, rows, period], summed over its rows. A warp takes a column.
template <int K>
__global__ void __launch_bounds__(block_size)
    total_sums_kernel(const float* partial, Index rows, Index period, std::array<float*, K> totals) {
  const Index column = (Index{blockIdx.x} * blockDim.y) + threadIdx.y;
  for (int k = 0; k < K; ++k) {
    if (column >= period || totals[k] == nullptr) continue;
    float total = 0;
    for (Index row = (k * rows) + threadIdx.x; row < (k + 1) * rows; row += warp_size)
      total += partial[(row * period) + column];
    total = reduce_along_x(total, Sum());
    if (threadIdx.x == 0) totals[k][column] += total;
  }
}

/// totals[k][c % period] += `terms(row, at)[k]`, over the columns c of all real frames. Null totals are
/// skipped.
template <int K, class Terms>
void add_column_sums(const Gpu& gpu, const Frames& frames, Index width, Index period, const Traffic& traffic,
                     const Access& access, const Terms& terms, std::array<float*, K> totals) {
  if (std::ranges::count(totals, nullptr) == K || frames.batch * frames.time == 0) return;
  const unsigned shares = std::min(64U, blocks_for(frames.batch * frames.time, Index{4} * rows_in_flight));
  const Tensor partial = gpu.scratch({K, shares, width});
  with_lanes(width, access, [&](auto lanes) {
    constexpr int n = decltype(lanes)::value;
    const Launch launch{{bytes_of(frames, width, traffic) + static_cast<Index>(partial.bytes())},
                        {blocks_for(width, Index{warp_size} * n), shares},
                        {warp_size, rows_in_flight},
                        sizeof(Pack<n>) * K * block_size};
    launch_kernel(gpu, partial_sums_kernel<n, K, Terms>, launch, DeviceFrames(frames), width, terms,
                  partial.data());
  });
  launch_kernel(gpu, total_sums_kernel<K>,
                {{static_cast<Index>(partial.bytes()) + (8 * K * period)},
                 blocks_for(period, rows_in_flight),
                 {warp_size, rows_in_flight}},
                partial.data(), shares * width / period, period, totals);
}

/// The terms of a bias's gradient.
template <class T>
struct OwnTerms {
  const T* dy;

  template <int N>
  __device__ std::array<Pack<N>, 1> operator()(Index /*row*/, Place<N> at) const {
    return {at.load(dy)};
  }
};

}  // namespace asr::kernels::cuda

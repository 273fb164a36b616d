#pragma once

// Kernels that reduce over all unpadded frames, for the gradients of biases and scales. Each thread keeps to
// one pack (vector) of columns, and takes a share of the rows. See pending_sums.h for how the partial sums
// are totalled.

#include <algorithm>

#include "asr/kernels/pending_sums.h"
#include "cuda/frames.cuh"

namespace asr::kernels::cuda {

constexpr unsigned rows_in_flight = block_size / warp_size;

/// Appends the sums that have a destination to `pending`, or totals them at once if `pending` is null.
void submit_sums(const Gpu& gpu, const PendingSums& sums, PendingSums* pending);

/// The destinations of K column reductions: totals[k][c % period] += sum k of column c. Null totals are
/// skipped.
template <int K>
struct ColumnSums {
  std::array<float*, K> totals;
  Index period;
  PendingSums* pending = nullptr;

  bool wanted() const { return std::ranges::count(totals, nullptr) < K; }

  /// Submits the partial sums, [K, shares, width], to be totalled.
  void submit(const Gpu& gpu, const Tensor& partial) const {
    const Index each = partial.elements() / K;
    PendingSums sums;
    for (int k = 0; k < K; ++k) sums.push_back({partial, k * each, each / period, period, period, totals[k]});
    submit_sums(gpu, sums, pending);
  }
};

/// Sums a pack over the block's threads that share threadIdx.x, and gives the result to the first of them. It
/// takes a pack of shared memory for each thread.
template <int N>
__device__ Pack<N> sum_along_y(Pack<N> own) {
  auto* shared = shared_memory<Pack<N>>() + threadIdx.x;
  __syncthreads();  // waits for any earlier use of the shared memory
  shared[Index{threadIdx.y} * blockDim.x] = own;
  __syncthreads();
  for (Index y = 1; threadIdx.y == 0 && y < blockDim.y; ++y) own = own + shared[y * blockDim.x];
  return own;
}

/// How many thread blocks to split the rows among: enough, with `blocks_across`, to fill any GPU, but leaving
/// each thread at least four rows.
inline unsigned row_shares(Index rows, unsigned rows_at_once, unsigned blocks_across, Index count = 1056) {
  return std::min(blocks_for(count, blocks_across), blocks_for(rows, Index{4} * rows_at_once));
}

// Block (x, y) takes 32 packs of columns, in the y-th share of the rows. `partial` is [K, gridDim.y, width],
// unless `terms` chooses where its sums go.
template <int N, int K, class Terms>
__global__ void __launch_bounds__(block_size, 3)
    column_kernel(DeviceFrames frames, Index width, Outputs outputs, Terms terms, float* partial) {
  const Index column = ((Index{blockIdx.x} * warp_size) + threadIdx.x) * N;
  std::array<Pack<N>, K> sums{};
  for (Index row = (Index{blockIdx.y} * rows_in_flight) + threadIdx.y;
       column < width && row < frames.batch * frames.time; row += Index{gridDim.y} * rows_in_flight) {
    const Frame<N> frame{frames.utterance_of(row), frames.time_of(row), row, width};
    const FramePlace<N> at{{(row * width) + column}, {column}};
    if (frame.time >= frames.length(frame.utterance)) {
      outputs.clear(at);
      continue;
    }
    const std::array<Pack<N>, K> found = terms(frame, at);
    for (int k = 0; k < K; ++k) sums[k] = sums[k] + found[k];
  }
  if (partial == nullptr) return;
#pragma unroll
  for (int k = 0; k < K; ++k) {
    const Pack<N> total = sum_along_y(sums[k]);
    if (threadIdx.y != 0 || column >= width) continue;
    if constexpr (requires { terms.place_of_sum(k, blockIdx.y, width, Place<N>{}); }) {
      Place<N>{terms.place_of_sum(k, blockIdx.y, width, Place<N>{column})}.store(partial, total);
    } else {
      Place<N>{(((Index{k} * gridDim.y) + blockIdx.y) * width) + column}.store(partial, total);
    }
  }
}

/// Calls `terms(frame, at)` for each pack of the unpadded frames, and zeroes the padding of `outputs`. If
/// `wanted`, returns the partial column sums of the K packs that `terms` returns, as [K, shares, width].
template <int Wide, int K, class Terms>
Tensor sum_columns(const Gpu& gpu, const Frames& frames, Index width, const Outputs& outputs,
                   const Traffic& traffic, const Access& access, const Terms& terms, bool wanted) {
  Tensor partial;
  with_lanes<Wide>(width, access, [&](auto lanes) {
    constexpr int n = decltype(lanes)::value;
    const unsigned across = blocks_for(width, Index{warp_size} * n);
    const unsigned shares = row_shares(frames.batch * frames.time, rows_in_flight, across);
    if (wanted) partial = gpu.scratch({K, shares, width});
    const Launch launch{
        {traffic_bytes(frames, width, traffic, outputs) + static_cast<Index>(partial.bytes())},
        {across, shares},
        {warp_size, rows_in_flight},
        sizeof(Pack<n>) * block_size};
    launch_kernel(gpu, column_kernel<n, K, Terms>, launch, DeviceFrames(frames), width, outputs, terms,
                  partial.data());
  });
  return partial;
}

/// Like `sum_columns`, and then submits the partial sums to be totalled.
template <int Wide = 4, int K, class Terms>
void for_each_column(const Gpu& gpu, const Frames& frames, Index width, const Outputs& outputs,
                     const Traffic& traffic, const Access& access, const Terms& terms,
                     const ColumnSums<K>& sums) {
  if (frames.batch * frames.time == 0 || (!sums.wanted() && !outputs.first && !outputs.second)) return;
  const Tensor partial =
      sum_columns<Wide, K>(gpu, frames, width, outputs, traffic, access, terms, sums.wanted());
  if (sums.wanted()) sums.submit(gpu, partial);
}

/// Column sums for a `terms` functor that writes no outputs. They are totalled at once.
template <int K, class Terms>
void add_column_sums(const Gpu& gpu, const Frames& frames, Index width, Index period, const Traffic& traffic,
                     const Access& access, const Terms& terms, std::array<float*, K> totals) {
  for_each_column(gpu, frames, width, {}, traffic, access, terms, ColumnSums<K>{totals, period});
}

/// Returns dy itself, whose column sums are a bias's gradient.
struct OwnTerms {
  InputView dy;

  template <int N>
  __device__ std::array<Pack<N>, 1> operator()(const Frame<N>& /*frame*/, Place<N> at) const {
    return {at.load(dy)};
  }
};

}  // namespace asr::kernels::cuda

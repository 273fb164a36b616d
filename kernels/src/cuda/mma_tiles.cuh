#pragma once

// Matrix multiplication on tensor cores, between bf16 tiles of 64 rows in shared memory. A block is four
// warps, and each warp owns 16 rows of the result. Every thread of the block must reach each call.

#include <cuda_bf16.h>

#include <array>

#include "cuda/ptx.cuh"
#include "cuda/simt.cuh"

namespace asr::kernels::cuda {

constexpr int mma_tile_rows = 64;
constexpr int mma_warp_rows = 16;
constexpr int mma_block_size = 128;

__device__ inline int lane_number() { return static_cast<int>(threadIdx.x % warp_size); }
__device__ inline int first_row_of_warp() {
  return static_cast<int>(threadIdx.x / warp_size) * mma_warp_rows;
}

/// A warp's [16, N] matrix in registers, as mma's accumulators: [j][2 * side + i] is row
/// `fragment_row(side)` and column `fragment_column(j) + i`.
template <int N>
using Fragments = std::array<std::array<float, 4>, N / 8>;

/// The row, among the block's 64, of this thread's upper (side 0) or lower (side 1) accumulators.
__device__ inline int fragment_row(int side) {
  return first_row_of_warp() + (lane_number() / 4) + (8 * side);
}
__device__ inline int fragment_column(int j) { return (8 * j) + (2 * (lane_number() % 4)); }

/// Calls `body(j, side, i)` for each of this thread's elements of a `Fragments<N>`.
template <int N, class Body>
__device__ __forceinline__ void for_each_fragment(Body body) {
#pragma unroll
  for (int j = 0; j < N / 8; ++j) {
#pragma unroll
    for (int element = 0; element < 4; ++element) body(j, element / 2, element % 2);
  }
}

/// Reduces a value across the four lanes that hold one row of an mma fragment.
template <class Combine>
__device__ float reduce_fragment_row(float value, Combine combine) {
  value = combine(value, __shfl_xor_sync(~0U, value, 1));
  return combine(value, __shfl_xor_sync(~0U, value, 2));
}

/// A bf16 matrix in global memory, each of whose rows is 16-byte aligned.
struct GlobalRows {
  const __nv_bfloat16* data;
  int stride;
  int count;
  int columns;
};

/// A [64, D] bf16 tile in shared memory. Its 16-byte chunks are swizzled, so that reading one chunk of eight
/// rows has no bank conflict.
template <int D>
class SharedTile {
 public:
  static constexpr int bytes = mma_tile_rows * D * 2;

  __device__ explicit SharedTile(int index) : data_(shared_memory<char>() + (Index{index} * bytes)) {}

  __device__ char* chunk(int row, int index) const {
    const int offset = (row * D * 2) + ((index ^ (row % 8)) * 16);
    return data_ + offset;
  }

  /// Columns 16 k to 16 k + 15 of the warp's rows, as the left operand of an mma.
  __device__ __forceinline__ ptx::Registers left_operand(int k) const {
    const int lane = lane_number();
    return ptx::ldmatrix(chunk(first_row_of_warp() + (lane % 16), (2 * k) + (lane / 16)));
  }

  /// Starts an asynchronous copy of 64 rows from `first` on, which may be negative. Elements outside the
  /// matrix become zeros.
  __device__ __forceinline__ void start_loading(const GlobalRows& rows, int first) const {
    constexpr int chunks = D / 8;
    const int index = static_cast<int>(threadIdx.x) % chunks;
    const int left = rows.columns - (8 * index);
    const int columns = left < 8 ? left : 8;
#pragma unroll
    for (int top = 0; top < mma_tile_rows; top += mma_block_size / chunks) {
      const int row = top + (static_cast<int>(threadIdx.x) / chunks);
      const bool real = static_cast<unsigned>(first + row) < static_cast<unsigned>(rows.count) && columns > 0;
      ptx::copy_async(chunk(row, index),
                      rows.data + (real ? (Index{first + row} * rows.stride) + (Index{8} * index) : 0),
                      real ? 2 * columns : 0);
    }
  }

 private:
  char* data_;
};

/// The dot products of the warp's rows of `own` with N rows of `other`, from `first` on. Both are
/// SharedTiles, or have a SharedTile's `left_operand` and `chunk` respectively.
template <int N, int D, template <int> class Own, class Other>
__device__ __forceinline__ Fragments<N> dot_rows(const Own<D>& own, Other other, int first) {
  const int lane = lane_number();
  Fragments<N> dots{};
#pragma unroll
  for (int k = 0; k < D / 16; ++k) {
    const ptx::Registers a = own.left_operand(k);
#pragma unroll
    for (int j = 0; j < N / 8; j += 2) {
      const ptx::Registers b =
          ptx::ldmatrix(other.chunk(first + (8 * (j + (lane / 16))) + (lane % 8), (2 * k) + (lane / 8 % 2)));
      ptx::mma(dots[j], a, b[0], b[1]);
      ptx::mma(dots[j + 1], a, b[2], b[3]);
    }
  }
  return dots;
}

__device__ inline std::uint32_t round_pair(float low, float high) {
  const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
  return pair.x | (std::uint32_t{pair.y} << 16U);
}

/// sums += `weights` (rounded to bf16) times N rows of `other` from `first` on. Two adjacent mma accumulators
/// have the layout of one left operand, so the weights never leave their registers.
template <int N, int D>
__device__ __forceinline__ void add_weighted(const Fragments<N>& weights, SharedTile<D> other, int first,
                                             Fragments<D>& sums) {
  const int lane = lane_number();
#pragma unroll
  for (int k = 0; k < N / 8; k += 2) {
    const auto& left = weights[k];
    const auto& right = weights[k + 1];
    const ptx::Registers a{round_pair(left[0], left[1]), round_pair(left[2], left[3]),
                           round_pair(right[0], right[1]), round_pair(right[2], right[3])};
#pragma unroll
    for (int j = 0; j < D / 8; j += 2) {
      const ptx::Registers b =
          ptx::ldmatrix_transposed(other.chunk(first + (8 * k) + (lane % 16), j + (lane / 16)));
      ptx::mma(sums[j], a, b[0], b[1]);
      ptx::mma(sums[j + 1], a, b[2], b[3]);
    }
  }
}

}  // namespace asr::kernels::cuda

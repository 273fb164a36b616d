#pragma once

// Register-tiled f32 matrix multiplication within one thread block. A block is 16 x 16 threads, and holds a
// tile of 64 x 64: thread (x, y) has rows y + 16 i and columns x + 16 j. Every thread of the block must reach
// each call.

#include <array>

#include "cuda/simt.cuh"

namespace asr::kernels::cuda {

constexpr int tile_threads = 16;
constexpr int tile_share = 4;
constexpr int tile_side = tile_threads * tile_share;
// A tile's row stride is padded by one, to avoid bank conflicts when reading a column.
constexpr int tile_pitch = tile_side + 1;
constexpr std::size_t tile_shared_bytes = sizeof(float) * 2 * tile_side * tile_pitch;

using Tile = std::array<std::array<float, tile_share>, tile_share>;

__device__ inline int tile_row(int i) { return static_cast<int>(threadIdx.y) + (i * tile_threads); }
__device__ inline int tile_column(int j) { return static_cast<int>(threadIdx.x) + (j * tile_threads); }

/// Calls `body(i, j)` for each of the 4 x 4 elements of the tile that this thread holds.
template <class Body>
__device__ void for_each_held(Body body) {
#pragma unroll
  for (int i = 0; i < tile_share; ++i) {
#pragma unroll
    for (int j = 0; j < tile_share; ++j) body(i, j);
  }
}

/// Reduces a value across the 16 threads (half a warp) that share a tile's rows.
template <class Combine>
__device__ float reduce_tile_row(float value, Combine combine) {
  for (int distance = tile_threads / 2; distance > 0; distance /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, distance));
  return value;
}

/// A matrix in global memory. What lies beyond its rows or columns reads as zeros.
struct Region {
  const float* data;
  int stride;
  int rows;
  int columns;
  const float* origin = nullptr;  // a row to subtract from every row; null to subtract nothing

  __device__ float at(int row, int column) const {
    if (row >= rows || column >= columns) return 0;
    return data[(Index{row} * stride) + column] - (origin != nullptr ? origin[column] : 0);
  }
  __device__ Region from(int row, int column) const {
    return {data + (Index{row} * stride) + column, stride, rows - row, columns - column,
            origin != nullptr ? origin + column : nullptr};
  }
};

__device__ inline float* shared_tile(int which) {
  return shared_memory<float>() + (Index{which} * tile_side * tile_pitch);
}

__device__ inline void share_tile(const Region& region, float* shared) {
  for_each_held([&](int i, int j) {
    shared[(tile_row(i) * tile_pitch) + tile_column(j)] = region.at(tile_row(i), tile_column(j));
  });
}

// sums += the first shared tile times the second, whose strides are `depth_step` and `column_step`.
template <int depth_step, int column_step>
__device__ void add_shared_matmul(int depth, Tile& sums) {
  __syncthreads();
  const float* left = shared_tile(0);
  const float* right = shared_tile(1);
  for (int k = 0; k < depth; ++k) {
    for_each_held([&](int i, int j) {
      sums[i][j] = fmaf(left[(tile_row(i) * tile_pitch) + k],
                        right[(k * depth_step) + (tile_column(j) * column_step)], sums[i][j]);
    });
  }
  __syncthreads();  // all reads must finish before the tiles are written again
}

/// a b^T, for the first 64 rows of each.
__device__ inline Tile dots_of_rows(const Region& a, const Region& b) {
  Tile sums{};
  for (int column = 0; column < a.columns; column += tile_side) {
    share_tile(a.from(0, column), shared_tile(0));
    share_tile(b.from(0, column), shared_tile(1));
    add_shared_matmul<1, tile_pitch>(a.columns - column < tile_side ? a.columns - column : tile_side, sums);
  }
  return sums;
}

/// sums += `weights` times the first 64 x 64 tile of `region`.
__device__ inline void add_weighted_rows(const Tile& weights, const Region& region, Tile& sums) {
  for_each_held(
      [&](int i, int j) { shared_tile(0)[(tile_row(i) * tile_pitch) + tile_column(j)] = weights[i][j]; });
  share_tile(region, shared_tile(1));
  add_shared_matmul<tile_pitch, 1>(region.rows < tile_side ? region.rows : tile_side, sums);
}

}  // namespace asr::kernels::cuda

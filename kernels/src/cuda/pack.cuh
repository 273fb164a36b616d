#pragma once

// Vectorised loads and stores. A pack is the consecutive elements that one thread moves in one access: four
// floats or eight bf16 values make 16 bytes.

#include <cuda_bf16.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "asr/kernels/views.h"
#include "cuda/simt.cuh"

namespace asr::kernels::cuda {

template <int N, class T = float>
struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Pack {
  std::array<T, N> lanes;
};

/// Applies `function` elementwise to the packs.
template <class Function, int N, class... Others>
__device__ Pack<N> each(Function function, Pack<N> first, Others... others) {
  for (int lane = 0; lane < N; ++lane) first.lanes[lane] = function(first.lanes[lane], others.lanes[lane]...);
  return first;
}

template <int N, class Combine>
__device__ float fold(float start, Pack<N> pack, Combine combine) {
  for (const float lane : pack.lanes) start = combine(start, lane);
  return start;
}

template <int N>
__device__ Pack<N> operator+(Pack<N> a, Pack<N> b) {
  return each(Sum(), a, b);
}

template <int N>
__device__ Pack<N> operator-(Pack<N> a, Pack<N> b) {
  return each([](float left, float right) { return left - right; }, a, b);
}

template <int N>
__device__ Pack<N> operator*(Pack<N> a, Pack<N> b) {
  return each([](float left, float right) { return left * right; }, a, b);
}

template <int N>
__device__ Pack<N> operator*(Pack<N> pack, float factor) {
  return each([=](float lane) { return lane * factor; }, pack);
}

/// The offset of a pack, valid in all arrays of the same layout. Values are f32 in registers, whatever type
/// the array holds.
template <int N>
struct Place {
  Index offset;

  template <class T>
  __device__ Pack<N> load(const T* array) const {
    const Pack<N, T> stored = *reinterpret_cast<const Pack<N, T>*>(array + offset);
    Pack<N> pack;
    for (int lane = 0; lane < N; ++lane) pack.lanes[lane] = static_cast<float>(stored.lanes[lane]);
    return pack;
  }
  template <class T>
  __device__ void store(T* array, Pack<N> pack) const {
    Pack<N, T> stored;
    for (int lane = 0; lane < N; ++lane) stored.lanes[lane] = static_cast<T>(pack.lanes[lane]);
    *reinterpret_cast<Pack<N, T>*>(array + offset) = stored;
  }
  __device__ void add(float* array, Pack<N> pack) const { store(array, load(array) + pack); }

  // Branches on the type at run time. Every thread takes the same branch, which costs less than a kernel for
  // each mix of types would.
  __device__ Pack<N> load(InputView array) const {
    return array.type == DType::bf16 ? load(static_cast<const __nv_bfloat16*>(array.data))
                                     : load(array.f32());
  }
  /// Stores the pack, or adds it if the view's `accumulate` is set.
  __device__ void write(OutputView array, Pack<N> pack) const {
    if (array.accumulate) pack = pack + load(InputView(array.data, array.type));
    if (array.type == DType::bf16) {
      store(static_cast<__nv_bfloat16*>(array.data), pack);
    } else {
      store(array.f32(), pack);
    }
  }
  /// Zeroes a pack of padding, unless the view is null or accumulates.
  __device__ void clear(OutputView array) const {
    if (array && !array.accumulate) write(array, {});
  }
};

/// The bytes that a kernel reads and writes, as its `Cost` counts them.
struct Traffic {
  Index per_element = 0;  // bytes for each element of the unpadded frames
  Index per_frame = 0;
  Index once = 0;
};

inline Index element_bytes(InputView array) { return array ? static_cast<Index>(size_of(array.type)) : 0; }
inline Index element_bytes(OutputView array) {
  return element_bytes(InputView(array.data, array.type)) * (array.accumulate ? 2 : 1);
}
inline Index element_bytes(const float* array) { return element_bytes(InputView(array)); }

/// The bytes in one element of each array that is not null, summed.
template <class... Arrays>
Index bytes_of(Arrays... arrays) {
  return (element_bytes(arrays) + ...);
}

/// The arrays and strides that a kernel accesses. It uses vector loads if all of them are aligned, and scalar
/// loads otherwise.
struct Access {
  std::initializer_list<const void*> arrays;
  std::initializer_list<Index> strides;  // strides and offsets, in elements
};

/// Calls `body` with the pack size as a compile-time constant: `Wide` if alignment allows, otherwise 1.
/// Kernels on bf16 ask for 8, which makes 16 bytes.
template <int Wide = 4, class Body>
void with_lanes(Index width, const Access& access, const Body& body) {
  bool wide = width % Wide == 0;
  for (const void* array : access.arrays) wide = wide && is_aligned(array);
  for (const Index stride : access.strides) wide = wide && stride % Wide == 0;
  if (wide) {
    body(std::integral_constant<int, Wide>());
  } else {
    body(std::integral_constant<int, 1>());
  }
}

}  // namespace asr::kernels::cuda

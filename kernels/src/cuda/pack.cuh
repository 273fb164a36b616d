#pragma once

// Neighbouring elements that one thread moves in one access: four floats or eight bf16 values make 16 bytes.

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

/// `function` on each lane of the packs.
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

/// A place in any array of one layout. Values are f32 in registers, whatever the array holds.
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

  // Every thread takes the same branch here, which costs less than a kernel for each mix of types would.
  __device__ Pack<N> load(InputView array) const {
    return array.type == DType::bf16 ? load(static_cast<const __nv_bfloat16*>(array.data))
                                     : load(array.f32());
  }
  /// Stores or adds, as the view asks.
  __device__ void write(OutputView array, Pack<N> pack) const {
    if (array.accumulate) pack = pack + load(InputView(array.data, array.type));
    if (array.type == DType::bf16) {
      store(static_cast<__nv_bfloat16*>(array.data), pack);
    } else {
      store(array.f32(), pack);
    }
  }
  /// For the padding: zeroes it, unless the view is null or is added to.
  __device__ void clear(OutputView array) const {
    if (array && !array.accumulate) write(array, {});
  }
};

/// The bytes that a kernel reads and writes, as its `Cost` counts them.
struct Traffic {
  Index per_element = 0;  // of the real frames
  Index per_frame = 0;
  Index once = 0;
};

inline Index element_bytes(InputView array) { return array ? static_cast<Index>(size_of(array.type)) : 0; }
inline Index element_bytes(OutputView array) {
  return element_bytes(InputView(array.data, array.type)) * (array.accumulate ? 2 : 1);
}
inline Index element_bytes(const float* array) { return element_bytes(InputView(array)); }

/// The traffic of one element of each array that is not null.
template <class... Arrays>
Index bytes_of(Arrays... arrays) {
  return (element_bytes(arrays) + ...);
}

/// What a kernel reaches in packs. It gets wide ones if all of this allows, and otherwise one lane.
struct Access {
  std::initializer_list<const void*> arrays;
  std::initializer_list<Index> strides;  // and offsets, in elements
};

/// Calls `body` with the number of lanes as a constant. Kernels on bf16 ask for 8, which make 16 bytes.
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

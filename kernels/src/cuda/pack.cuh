#pragma once

// Neighbouring elements that one thread moves in one access: four floats make 16 bytes.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <type_traits>

#include "cuda/simt.cuh"

namespace asr::kernels::cuda {

template <int N, class T = float>
struct alignas(N * sizeof(T)) Pack {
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
};

/// The bytes that a kernel reads and writes, as its `Cost` counts them.
struct Traffic {
  Index per_element = 0;  // of the real frames
  Index per_frame = 0;
  Index once = 0;
};

/// Of one element of each array that is not null. Name an array twice if it is both read and written.
template <class... T>
Index bytes_of(const T*... arrays) {
  return (static_cast<Index>(arrays != nullptr ? sizeof(T) : 0) + ...);
}

/// What a kernel reaches in packs. It gets four lanes if all of this allows, and otherwise one.
struct Access {
  std::initializer_list<const void*> arrays;
  std::initializer_list<Index> strides;  // and offsets, in elements
};

/// Calls `body` with the number of lanes as a constant.
template <class Body>
void with_lanes(Index width, const Access& access, const Body& body) {
  bool wide = width % 4 == 0;
  for (const void* array : access.arrays) wide = wide && reinterpret_cast<std::uintptr_t>(array) % 16 == 0;
  for (const Index stride : access.strides) wide = wide && stride % 4 == 0;
  if (wide) {
    body(std::integral_constant<int, 4>());
  } else {
    body(std::integral_constant<int, 1>());
  }
}

}  // namespace asr::kernels::cuda

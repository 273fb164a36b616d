#pragma once

// Applies a `Pointwise` (bias, activation, dropout, scale) to one thread's packs, for every kernel that fuses
// one.

#include "cuda/frames.cuh"
#include "cuda/math.cuh"

namespace asr::kernels::cuda {

struct DeviceActivation {
  Activation function;
  float ceiling = usual_ceiling;

  template <int N>
  __device__ Pack<N> values(Pack<N> x) const {
    with_functor(
        function, [&](auto functor) { x = each([=](float lane) { return functor.value(lane); }, x); },
        ceiling);
    return x;
  }
  template <int N>
  __device__ Pack<N> slopes(Pack<N> x) const {
    with_functor(
        function, [&](auto functor) { x = each([=](float lane) { return functor.slope(lane); }, x); },
        ceiling);
    return x;
  }
};

struct DeviceSteps {
  DeviceSteps(const Pointwise& op)
      : bias(op.bias), activation{op.function, op.ceiling}, scale(op.scale), mask(op.mask) {}

  template <int N>
  __device__ Pack<N> biased(Pack<N> x, Place<N> column) const {
    return bias.values != nullptr ? x + load_bias(bias, column) : x;
  }

  /// scale * dropout(x). The backward pass applies the same function to the gradient.
  template <int N>
  __device__ Pack<N> dropped(Pack<N> x, const FrameMask& frame, Place<N> column) const {
    for (int lane = 0; lane < N; ++lane)
      x.lanes[lane] = frame.apply(x.lanes[lane] * scale, static_cast<Word>(column.offset) + lane);
    return x;
  }

  template <int N>
  __device__ FrameMask mask_of(const Frame<N>& frame) const {
    return {mask, frame.utterance, frame.time};
  }

  Bias bias;
  DeviceActivation activation;
  float scale;
  DropoutMask mask;
};

}  // namespace asr::kernels::cuda

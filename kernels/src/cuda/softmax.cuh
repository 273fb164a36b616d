#pragma once

#include <cfloat>

#include "cuda/frames.cuh"
#include "cuda/math.cuh"

namespace asr::kernels::cuda {

/// Kept in two parts, because their sum would round away a confident class's distance from certainty.
struct Normalizer {
  float largest;
  float log_sum;  // NaN if the frame holds NaN or +inf

  __device__ float operator()(float logit) const { return (logit - largest) - log_sum; }
};

/// Of the packs `logits(at)`.
template <int N, class Logits>
__device__ Normalizer normalizer_of(const Frame<N>& frame, Logits logits) {
  const float largest = frame.reduce(-FLT_MAX, Max(), logits);
  const auto shifted_exp = [=](float logit) { return expf(logit - largest); };
  return {largest, logf(frame.sum([=](auto at) { return each(shifted_exp, logits(at)); }))};
}

}  // namespace asr::kernels::cuda

#pragma once

#include <cfloat>

#include "cuda/frames.cuh"
#include "cuda/math.cuh"

namespace asr::kernels::cuda {

/// A log-sum-exp, kept as two terms. Adding them would round away the tiny log-probability of a class whose
/// probability is close to 1.
struct Normalizer {
  float largest;
  float log_sum;  // NaN if the frame holds NaN or +inf

  __device__ float operator()(float logit) const { return (logit - largest) - log_sum; }
};

/// The log-sum-exp of a frame, whose packs of logits `logits(at)` returns.
template <int N, class Logits>
__device__ Normalizer normalizer_of(const Frame<N>& frame, Logits logits) {
  const float largest = frame.reduce(-FLT_MAX, Max(), logits);
  const auto shifted_exp = [=](float logit) { return expf(logit - largest); };
  return {largest, logf(frame.sum([=](auto at) { return each(shifted_exp, logits(at)); }))};
}

}  // namespace asr::kernels::cuda

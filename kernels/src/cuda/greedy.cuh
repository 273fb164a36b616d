#pragma once

// The steps that the greedy search kernels share. The threads that share threadIdx.y, which are a warp or a
// whole block, work on one row of logits, and all of them get the result.

#include <cfloat>

#include "asr/kernels/greedy.h"
#include "cuda/steps.cuh"

namespace asr::kernels::cuda {

/// The argmax of `logit(k)` for k below `classes`, and its log-probability.
template <class Logit>
__device__ Choice choose_class(Logit logit, int classes, int frame) {
  const auto first = static_cast<int>(threadIdx.x);
  const auto stride = static_cast<int>(blockDim.x);
  float largest = -FLT_MAX;
#pragma unroll 4
  for (int k = first; k < classes; k += stride) largest = fmaxf(largest, logit(k));
  largest = reduce_along_x(largest, Max());
  float sum = 0;
  int best = classes - 1;
#pragma unroll 4
  for (int k = first; k < classes; k += stride) {
    const float value = logit(k);
    sum += expf(value - largest);
    if (value == largest && k < best) best = k;
  }
  sum = reduce_along_x(sum, Sum());
  // The class index is reduced as a float, which holds it exactly.
  return {static_cast<int>(-reduce_along_x(static_cast<float>(-best), Max())), frame,
          sum > 0 ? -logf(sum) : NAN};
}

struct StoredLogits {
  const float* row;

  __device__ float operator()(int k) const { return row[k]; }
};

struct DeviceJoint {
  DeviceJoint(const SearchedJoint& joint)
      : frames(joint.frames),
        width(extent(joint.width)),
        classes(extent(joint.classes)),
        outputs(extent(joint.outputs)),
        most_labels_a_frame(extent(joint.most_labels_a_frame)),
        activation{joint.function},
        encoded(joint.encoded),
        durations(joint.durations) {}

  __device__ float hidden(Index utterance, Index time, Index column, float predicted) const {
    return activation
        .values(Pack<1>{{encoded[(((utterance * frames.time) + time) * width) + column] + predicted}})
        .lanes[0];
  }

  /// Takes one step of greedy search with the logits of the cursor's frame, and moves the cursor.
  template <class Logit>
  __device__ EmittedLabel step(SearchCursor& cursor, Logit logit) const {
    const Choice token = choose_class(logit, classes, cursor.frame);
    const bool writes = token.symbol != classes - 1 && cursor.written < most_labels_a_frame;
    EmittedLabel label{writes ? token.symbol : -1, cursor.frame, 1, token.log_probability};
    bool stays = writes;
    if (durations != nullptr) {
      const int first = classes;
      const Choice duration = choose_class([=](int k) { return logit(first + k); }, outputs - classes, 0);
      if (std::isnan(duration.log_probability)) label.log_probability = NAN;
      label.duration = durations[duration.symbol];
      stays = writes && label.duration == 0 && cursor.written + 1 < most_labels_a_frame;
    }
    cursor = stays ? SearchCursor{cursor.frame, cursor.written + 1}
                   : SearchCursor{cursor.frame + (label.duration > 0 ? label.duration : 1), 0};
    return label;
  }

  __device__ int frames_left(Index utterance, const SearchCursor& cursor) const {
    const int left = static_cast<int>(frames.length(utterance)) - cursor.frame;
    return left > 0 ? left : 0;
  }

  DeviceFrames frames;
  int width;
  int classes;
  int outputs;
  int most_labels_a_frame;
  DeviceActivation activation;
  const float* encoded;
  const std::int32_t* durations;
};

}  // namespace asr::kernels::cuda

#pragma once

#include <cstdint>

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// How many rows apart two utterances are stored, and two frames.
struct FrameStrides {
  Index utterance;
  Index time;

  constexpr Index row(Index of_utterance, Index t) const { return (of_utterance * utterance) + (t * time); }
};

struct CtcProblem {
  Frames frames;
  Index classes;
  Index blank;
  const float* logits;  // [batch, time, classes], before the softmax
  Frames label_frames;
  const std::int32_t* labels;  // [batch, label_frames.time]
  bool time_major = false;     // the logits and their gradient are [time, batch, classes] instead

  FrameStrides strides() const {
    return time_major ? FrameStrides{1, frames.batch} : FrameStrides{frames.time, 1};
  }
};

/// The CTC loss, by the forward-backward algorithm. An utterance's loss is +inf if no alignment exists, and
/// NaN if a logit is NaN or +inf or the forward and backward likelihoods disagree. Such utterances get no
/// gradient.
struct CtcForward {
  CtcProblem problem;
  float* losses;       // [batch]
  float* normalizers;  // [batch, time, 2]: each frame's largest logit, and its log-sum-exp minus that
  // [batch, time, label_frames.time]: the probability that a frame emits each label. Null for inference.
  // Only `CtcBackward` reads it, so a back end may order its rows as the logits' are.
  float* posteriors;
};

/// The CTC gradient: dlogits += dloss * (softmax - posteriors summed by class). The blank's posterior is 1
/// minus the labels' posteriors.
struct CtcBackward {
  CtcProblem problem;
  const float* losses;
  const float* normalizers;
  const float* posteriors;
  const float* dlosses;
  float* dlogits;
};

void run(cpu::Team& team, const CtcForward& args);
void run(cpu::Team& team, const CtcBackward& args);
void run(cuda::Gpu& gpu, const CtcForward& args);
void run(cuda::Gpu& gpu, const CtcBackward& args);

}  // namespace asr::kernels

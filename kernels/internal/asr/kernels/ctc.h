#pragma once

#include <cstdint>

#include "asr/kernels/launch.h"

namespace asr::kernels {

struct CtcProblem {
  Frames frames;
  Index classes;
  Index blank;
  const float* logits;  // [batch, time, classes], raw
  Frames label_frames;
  const std::int32_t* labels;  // [batch, label_frames.time]
};

/// A loss is +inf where no alignment exists, and NaN where a logit is NaN or +inf or the forward and backward
/// likelihoods disagree. Such utterances get no gradient.
struct CtcForward {
  CtcProblem problem;
  float* losses;       // [batch]
  float* normalizers;  // [batch, time, 2]: each frame's largest logit, and the log-sum-exp less it
  float* posteriors;   // [batch, time, label_frames.time]: that a frame emits a label; null for inference
};

/// dlogits += dloss * (softmax - posteriors summed by class), the blank taking what the labels leave.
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

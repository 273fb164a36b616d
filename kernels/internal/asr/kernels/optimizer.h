#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// The Euclidean norm, summed in an order that depends on `count` alone.
struct Norm {
  Index count;
  const float* x;
  float* result;  // [1]
};

/// What every update takes. It zeroes the gradients as it reads them, which saves a pass over memory.
struct Update {
  Index count;
  float* weights;
  float* gradients;
  float gradient_scale;  // for clipping
  float rate;
  float weight_decay;
  void* bf16_copy = nullptr;  // of the new weights; only a GPU keeps one
};

/// Decay is decoupled from the gradient.
struct AdamWUpdate {
  Update update;
  float* mean;
  float* variance;
  float beta1;
  float beta2;
  float epsilon;
  float mean_correction;      // 1 / (1 - beta1^step)
  float variance_correction;  // 1 / (1 - beta2^step)
};

/// Decay is added to the gradient.
struct SgdUpdate {
  Update update;
  float* velocity;
  float momentum;
};

void run(cpu::Team& team, const Norm& args);
void run(cpu::Team& team, const AdamWUpdate& args);
void run(cpu::Team& team, const SgdUpdate& args);
void run(cuda::Gpu& gpu, const Norm& args);
void run(cuda::Gpu& gpu, const AdamWUpdate& args);
void run(cuda::Gpu& gpu, const SgdUpdate& args);

}  // namespace asr::kernels

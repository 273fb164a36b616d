#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// The L2 norm of x. The order of summation depends only on `count`, so the result is deterministic.
struct Norm {
  Index count;
  const float* x;
  float* result;  // [1]
};

/// The arguments common to all optimiser steps. A step zeroes the gradients as it reads them, which saves a
/// pass over memory.
struct Update {
  Index count;
  float* weights;
  float* gradients;
  float gradient_scale;  // multiplies the gradients, for gradient clipping
  float rate;
  float weight_decay;
  void* bf16_copy = nullptr;  // receives the updated weights in bf16; used only on a GPU
};

/// One AdamW step, with decoupled weight decay.
struct AdamWUpdate {
  Update update;
  float* mean;
  float* variance;
  float beta1;
  float beta2;
  float epsilon;
  float mean_correction;      // the bias correction 1 / (1 - beta1^step)
  float variance_correction;  // the bias correction 1 / (1 - beta2^step)
};

/// One step of SGD with momentum. Weight decay is added to the gradient (L2 regularisation).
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

#pragma once

#include "asr/kernels/launch.h"

namespace asr::kernels {

struct WeightNormShape {
  Index outputs;
  Index taps;
  Index inputs;
};

/// Weight normalisation: weight = gain * direction / norm, with one gain and one L2 norm for each kernel tap.
struct WeightNormForward {
  WeightNormShape shape;
  const float* direction;  // [outputs, taps, inputs]
  const float* gain;       // [taps]
  float* weight;
  float* squares;  // [taps]: the squared norms, saved for the backward pass
};

struct WeightNormBackward {
  WeightNormShape shape;
  const float* direction;
  const float* gain;
  const float* squares;
  const float* dweight;
  float* ddirection;
  float* dgain;
};

void run(cpu::Team& team, const WeightNormForward& args);
void run(cpu::Team& team, const WeightNormBackward& args);
void run(cuda::Gpu& gpu, const WeightNormForward& args);
void run(cuda::Gpu& gpu, const WeightNormBackward& args);

}  // namespace asr::kernels

#pragma once

#include "asr/kernels/launch.h"
#include "asr/kernels/pointwise.h"
#include "asr/kernels/weight_view.h"

namespace asr::kernels {

struct LinearShape {
  Frames frames;
  Index inputs;
  Index outputs;
};

/// A low-rank adapter (LoRA), which adds up * down to a linear layer's weight without forming that product.
struct LowRank {
  Index rank = 0;   // 0 if there is no adapter
  WeightView down;  // [rank, inputs]
  WeightView up;    // [outputs, rank]
  /// x down^T, [batch, time, rank], in the type of the activations. The forward pass writes it for the
  /// backward.
  void* projected = nullptr;
};

/// A linear layer: y = x weight^T + bias. The bias must be null if y is bf16. With an int8 weight, y's
/// padding is not written: only CPU kernels read y then, and they skip it.
struct LinearForward {
  LinearShape shape;
  InputView x;        // [batch, time, inputs]
  WeightView weight;  // [outputs, inputs]; on the CPU it may be f16, bf16 or int8
  const float* bias;  // [outputs]; null if there is no bias
  OutputView y;       // [batch, time, outputs]
  FusedActivation activation;
  LowRank adapter;  // not with an int8 weight
};

struct LinearBackward {
  LinearShape shape;
  InputView x;
  WeightView weight;  // on the CPU it may be f16 or bf16
  InputView dy;
  OutputView dx;
  float* dweight;
  float* dbias;
  LowRank adapter;
  float* ddown = nullptr;  // With an adapter, neither of these is null.
  float* dup = nullptr;
};

void run(cpu::Team& team, const LinearForward& args);
void run(cpu::Team& team, const LinearBackward& args);
void run(cuda::Gpu& gpu, const LinearForward& args);
void run(cuda::Gpu& gpu, const LinearBackward& args);

}  // namespace asr::kernels

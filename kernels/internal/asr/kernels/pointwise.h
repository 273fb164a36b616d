#pragma once

#include <cstdint>

#include "asr/kernels/pending_sums.h"
#include "asr/kernels/views.h"

namespace asr::kernels {

/// Each has a functor in math/activations-inl.h.
enum class Activation : std::uint8_t { none, relu, clipped_relu, tanh, sigmoid, gelu, silu };
/// Of the clipped ReLU, as in Deep Speech.
constexpr float usual_ceiling = 20;

/// A function of the key, the utterance and the position in it, so the backward pass makes it again.
struct DropoutMask {
  float rate = 0;  // 0 for no dropout
  std::uint64_t key = 0;
  const std::int64_t* utterances = nullptr;  // [batch]
};

/// [period], repeated along a frame.
struct Bias {
  const float* values = nullptr;  // null for none
  Index period = 0;
};

/// y = residual + scale * function(x + bias) * mask / (1 - rate), in one pass. Every array is
/// [batch, time, width].
struct Pointwise {
  Frames frames;
  Index width;
  Activation function;
  DropoutMask mask;
  float ceiling = usual_ceiling;
  float scale = 1;
  Bias bias;  // only on a GPU: the CPU's matrix multiplications add their own
};

struct PointwiseForward {
  Pointwise op;
  InputView x;
  const float* residual;  // or null
  OutputView y;
};

struct PointwiseBackward {
  Pointwise op;
  InputView x;  // null with no activation
  InputView dy;
  OutputView dresidual;  // written before dx, which may be the same buffer
  OutputView dx;
  float* dbias = nullptr;
  PendingSums* pending = nullptr;
};

void run(cpu::Team& team, const PointwiseForward& args);
void run(cpu::Team& team, const PointwiseBackward& args);
void run(cuda::Gpu& gpu, const PointwiseForward& args);
void run(cuda::Gpu& gpu, const PointwiseBackward& args);

}  // namespace asr::kernels

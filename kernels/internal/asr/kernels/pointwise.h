#pragma once

#include <cstdint>

#include "asr/kernels/pending_sums.h"
#include "asr/kernels/views.h"

namespace asr::kernels {

/// The activation functions. Each is implemented by a functor in math/activations-inl.h.
enum class Activation : std::uint8_t { none, relu, clipped_relu, tanh, sigmoid, gelu, silu };
/// The default upper limit of the clipped ReLU, as in Deep Speech.
constexpr float usual_ceiling = 20;

/// An activation that a matrix multiplication applies to its own results. Only one with int8 weights can.
struct FusedActivation {
  Activation function = Activation::none;
  float ceiling = usual_ceiling;
};

/// A dropout mask. It is a hash of the key, the utterance and the position in the utterance, so the backward
/// pass recomputes it instead of storing it.
struct DropoutMask {
  float rate = 0;  // the probability of dropping an element; 0 turns dropout off
  std::uint64_t key = 0;
  const std::int64_t* utterances = nullptr;  // [batch]
};

/// A bias of `period` values, repeated across the width of each frame.
struct Bias {
  const float* values = nullptr;  // null if there is no bias
  Index period = 0;
};

/// Fused bias, activation, dropout and residual: y = residual + scale * function(x + bias) * mask / (1 -
/// rate). Every array is [batch, time, width].
struct Pointwise {
  Frames frames;
  Index width;
  Activation function;
  DropoutMask mask;
  float ceiling = usual_ceiling;
  float scale = 1;
  Bias bias;  // used only on a GPU: on the CPU, matrix multiplication adds the bias
};

struct PointwiseForward {
  Pointwise op;
  InputView x;
  const float* residual;  // null if there is no residual connection
  OutputView y;
};

struct PointwiseBackward {
  Pointwise op;
  InputView x;  // null if there is no activation function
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

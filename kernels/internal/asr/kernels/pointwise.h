#pragma once

#include <cstdint>

#include "asr/kernels/launch.h"

namespace asr::kernels {

/// Each has a functor in math/activations-inl.h.
enum class Activation : std::uint8_t { relu, clipped_relu, tanh, sigmoid };

// Every array here is [batch, time, width].

struct ActivationForward {
  Activation function;
  Frames frames;
  Index width;
  const float* x;
  float* y;
};

struct ActivationBackward {
  Activation function;
  Frames frames;
  Index width;
  const float* x;
  const float* dy;
  float* dx;
};

struct AddForward {
  Frames frames;
  Index width;
  const float* a;
  const float* b;
  float* y;
};

struct AddBackward {
  Frames frames;
  Index width;
  const float* dy;
  float* da;
  float* db;
};

/// y = x * mask / (1 - rate). The mask is a function of the key, the utterance and the position in it, so the
/// backward pass is this kernel again, with `accumulate`.
struct Dropout {
  Frames frames;
  Index width;
  float rate;
  std::uint64_t key;
  const std::int64_t* utterances;  // [batch]
  const float* x;
  float* y;
  bool accumulate = false;
};

void run(cpu::Team& team, const ActivationForward& args);
void run(cpu::Team& team, const ActivationBackward& args);
void run(cpu::Team& team, const AddForward& args);
void run(cpu::Team& team, const AddBackward& args);
void run(cpu::Team& team, const Dropout& args);

}  // namespace asr::kernels

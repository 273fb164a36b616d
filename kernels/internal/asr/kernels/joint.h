#pragma once

#include "asr/kernels/lattices.h"
#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// The inputs of a transducer's joint network. The hidden vector of lattice node (t, u) is
/// function(encoded[t] + predicted[u]).
struct JointInputs {
  Lattices lattices;
  Index width;
  Activation function;
  const float* encoded;    // [batch, time, width]
  const float* predicted;  // [batch, longest + 1, width]
};

struct JointInputGradients {
  float* encoded;
  float* predicted;
};

/// Stores encoded[t] + predicted[u] for every lattice node, for a custom joint network. `inputs.function`
/// must be `none`.
struct JointSumForward {
  JointInputs inputs;
  float* y;  // [nodes, width]
};

struct JointSumBackward {
  JointInputs inputs;
  const float* dy;
  JointInputGradients dinputs;
};

/// A transducer's joint network: a linear layer maps each node's hidden vector to logits. To save memory,
/// only one tile of logits exists at a time, and the backward kernel recomputes them.
struct JointNetwork {
  JointInputs inputs;
  Index classes;
  const float* weight;  // [classes, width]
  const float* bias;    // [classes]
};

struct JointArcsForward {
  JointNetwork network;
  float* normalizers;  // [nodes, 2]
  Arcs* arcs;
  NodeDurations durations{};  // receives their log-probabilities
};

struct JointArcsBackward {
  JointNetwork network;
  const float* normalizers;
  Upstream upstream;
  JointInputGradients dinputs;
  float* dweight;
  float* dbias;
};

void run(cpu::Team& team, const JointSumForward& args);
void run(cpu::Team& team, const JointSumBackward& args);
void run(cpu::Team& team, const JointArcsForward& args);
void run(cpu::Team& team, const JointArcsBackward& args);
void run(cuda::Gpu& gpu, const JointSumForward& args);
void run(cuda::Gpu& gpu, const JointSumBackward& args);
void run(cuda::Gpu& gpu, const JointArcsForward& args);
void run(cuda::Gpu& gpu, const JointArcsBackward& args);

}  // namespace asr::kernels

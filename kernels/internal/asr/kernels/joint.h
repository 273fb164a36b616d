#pragma once

#include "asr/kernels/lattices.h"
#include "asr/kernels/pointwise.h"

namespace asr::kernels {

/// Node (t, u) is function(encoded[t] + predicted[u]).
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

/// Stores every node, for a joint network of the caller's own. The function is `none`.
struct JointSumForward {
  JointInputs inputs;
  float* y;  // [nodes, width]
};

struct JointSumBackward {
  JointInputs inputs;
  const float* dy;
  JointInputGradients dinputs;
};

/// A node's logits are a linear layer of it. Only a tile of them exists at a time, so the backward kernel
/// computes them again.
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

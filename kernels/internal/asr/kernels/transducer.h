#pragma once

// A transducer loss is a scorer, which gives each node's arcs their log-probabilities, and then the sweep.
// There are three scorers: given logits, the joint network (joint.h) and the cheap joint (pruning.h).

#include "asr/kernels/lattices.h"
#include "asr/kernels/launch.h"

namespace asr::kernels {

/// A loss is +inf where no path exists, and NaN where an arc is NaN or the forward and backward likelihoods
/// disagree. Such an utterance's flows are 0.
struct TransducerSweep {
  Lattices lattices;
  const Arcs* arcs;  // [nodes]
  float* losses;     // [batch]
  Arcs* flows;       // [nodes]; null for inference
};

struct LogitArcsForward {
  Lattices lattices;
  Index classes;
  const float* logits;  // [nodes, classes], raw
  float* normalizers;   // [nodes, 2]: the largest logit, and the log-sum-exp less it
  Arcs* arcs;
};

struct LogitArcsBackward {
  Lattices lattices;
  Index classes;
  const float* logits;
  const float* normalizers;
  Upstream upstream;
  float* dlogits;
};

void run(cpu::Team& team, const TransducerSweep& args);
void run(cpu::Team& team, const LogitArcsForward& args);
void run(cpu::Team& team, const LogitArcsBackward& args);
void run(cuda::Gpu& gpu, const TransducerSweep& args);
void run(cuda::Gpu& gpu, const LogitArcsForward& args);
void run(cuda::Gpu& gpu, const LogitArcsBackward& args);

}  // namespace asr::kernels

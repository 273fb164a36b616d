#pragma once

// A transducer (RNN-T) loss has two stages: a scorer computes the log-probabilities of each node's arcs, then
// TransducerSweep runs the forward-backward algorithm. There are three scorers: given logits (below), the
// joint network (joint.h) and the trivial joiner (pruning.h).

#include "asr/kernels/lattices.h"
#include "asr/kernels/launch.h"

namespace asr::kernels {

/// The forward-backward algorithm on transducer lattices. An utterance's loss is +inf if no path exists, and
/// NaN if an arc is NaN or the forward and backward likelihoods disagree. Its `flows` are then 0.
struct TransducerSweep {
  Lattices lattices;
  const Arcs* arcs;  // [nodes]
  float* losses;     // [batch]
  Arcs* flows;       // [nodes]: the arcs' posterior probabilities; null for inference
};

struct LogitArcsForward {
  Lattices lattices;
  Index classes;
  const float* logits;  // [nodes, classes], before the softmax
  float* normalizers;   // [nodes, 2]: each node's largest logit, and its log-sum-exp minus that
  Arcs* arcs;
  NodeDurations durations{};  // receives their log-probabilities
  NodePadding padding{};
};

struct LogitArcsBackward {
  Lattices lattices;
  Index classes;
  const float* logits;
  const float* normalizers;
  Upstream upstream;
  float* dlogits;
  NodePadding padding{};
};

void run(cpu::Team& team, const TransducerSweep& args);
void run(cpu::Team& team, const LogitArcsForward& args);
void run(cpu::Team& team, const LogitArcsBackward& args);
void run(cuda::Gpu& gpu, const TransducerSweep& args);
void run(cuda::Gpu& gpu, const LogitArcsForward& args);
void run(cuda::Gpu& gpu, const LogitArcsBackward& args);

}  // namespace asr::kernels

#pragma once

// The forward-backward algorithm of the token-and-duration transducer (TDT). It shares its lattice nodes and
// its scorers with the RNN-T (transducer.h), but each node has a blank arc and a label arc for each duration
// d:
//
//   blank: (t, u) -> (t + d, u)        if d > 0
//   label: (t, u) -> (t + d, u + 1)    if t + d < T
//
// An arc's probability is its token's times its duration's. Every path starts at (0, 0), and ends with a
// blank arc that lands exactly on (T, U). An arc of duration d leads from anti-diagonal t + u to one that is
// d or d + 1 later, so the recursions keep a ring of `longest_duration + 2` diagonals.

#include "asr/kernels/lattices.h"
#include "asr/kernels/launch.h"

namespace asr::kernels {

/// An utterance's loss is +inf if no path exists, and NaN if a log-probability is NaN or the forward and
/// backward likelihoods disagree. Its `flows` are then 0. The lattices must not be pruned.
struct TdtSweep {
  Lattices lattices;
  const Arcs* arcs;               // [nodes]: the tokens' log-probabilities
  const std::int32_t* durations;  // [scores.count], in frames
  Index longest_duration;
  float sigma;      // subtracted from each token's log-probability
  float fast_emit;  // FastEmit's lambda
  /// The durations' log-probabilities. Unless `flows` is null, they are overwritten with the gradient of the
  /// utterance's loss with respect to the durations' logits.
  NodeDurations scores;
  float* losses;  // [batch]
  Arcs* flows;    // [nodes]: the arcs' posterior probabilities, summed over the durations; null for inference

  constexpr Index ring_size() const { return longest_duration + 2; }
};

void run(cpu::Team& team, const TdtSweep& args);
void run(cuda::Gpu& gpu, const TdtSweep& args);

}  // namespace asr::kernels

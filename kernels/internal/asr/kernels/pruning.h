#pragma once

// Pruned RNN-T, as in k2. A cheap joint (k2's trivial joiner, which gives its simple loss) scores the whole
// lattice, and its arc posteriors choose a band of label positions to keep at each frame.

#include "asr/kernels/lattices.h"
#include "asr/kernels/launch.h"

namespace asr::kernels {

struct CheapSide {
  Frames frames;
  const float* logits;  // [batch, frames.time, classes]
  float* peaks;         // [batch, frames.time]: the largest logit of each row
  float* exps;          // exp(logit - peak), with the shape of the logits
};

/// k2's trivial joiner: node (t, u) has the logits acoustic[t] + linguistic[u], so its softmax denominator is
/// a dot product of the two sides' `exps`.
struct CheapJoint {
  /// A floor for that dot product, which underflows where the two sides strongly disagree.
  static constexpr float least_sum = 1e-30F;

  Lattices lattices;  // the full, unpruned lattices
  Index classes;
  CheapSide acoustic;
  CheapSide linguistic;
  float* sums;  // [nodes]: each node's dot product of the two sides' `exps`
};

/// Computes the arcs' log-probabilities under the trivial joiner, and fills its `peaks`, `exps` and `sums`.
struct CheapArcsForward {
  CheapJoint joint;
  Arcs* arcs;
};

struct CheapArcsBackward {
  CheapJoint joint;
  Upstream upstream;
  float* dacoustic;
  float* dlinguistic;
};

/// Chooses the pruning bounds, as k2's get_rnnt_prune_ranges does. Each frame gets the band with the most
/// posterior mass. Bands are then shifted as little as is needed for a complete path to run through them.
struct ChooseBands {
  Lattices lattices;  // the full, unpruned lattices
  const Arcs* flows;
  const std::int32_t* widths;  // [batch]: band widths; frames * (width - 1) must be at least the label count
  std::int32_t* starts;        // [batch, time]

  /// Picks the best band for one frame. A band's score is the sum of its blank arcs' posteriors, minus the
  /// posterior of the label arc that enters it from below.
  constexpr void choose(Index utterance, Index t) const {
    const Arcs* row = flows + lattices.first_of_frame(utterance, t);
    const std::int32_t width = widths[utterance];
    std::int32_t best = 0;
    float most = -1;
    for (std::int32_t start = 0; start + width <= lattices.counts[utterance] + 1; ++start) {
      float held = start > 0 ? -row[start - 1].label : 0;
      for (std::int32_t u = start; u < start + width; ++u) held += row[u].blank;
      if (held > most) {
        most = held;
        best = start;
      }
    }
    starts[(utterance * lattices.time) + t] =
        static_cast<std::int32_t>(std::min<Index>(best, t * (width - 1)));
  }

  /// Runs after `choose`, and shifts the bands so that a path exists: the last band reaches the last label,
  /// and each band overlaps the next without starting above it.
  constexpr void connect(Index utterance) const {
    std::int32_t* own = starts + (utterance * lattices.time);
    const std::int32_t width = widths[utterance];
    const Index last = lattices.frames[utterance] - 1;
    std::int32_t next = lattices.counts[utterance] + 1 - width;
    for (Index t = lattices.time - 1; t >= 0; --t) {
      if (t < last) next = std::max(next - (width - 1), std::min(own[t], next));
      own[t] = t <= last ? next : 0;
    }
  }
};

void run(cpu::Team& team, const CheapArcsForward& args);
void run(cpu::Team& team, const CheapArcsBackward& args);
void run(cpu::Team& team, const ChooseBands& args);
void run(cuda::Gpu& gpu, const CheapArcsForward& args);
void run(cuda::Gpu& gpu, const CheapArcsBackward& args);
void run(cuda::Gpu& gpu, const ChooseBands& args);

}  // namespace asr::kernels

#pragma once

// Pruned transducers, as k2 does them: a cheap joint scores the whole lattice, and its flows pick a band.

#include "asr/kernels/lattices.h"
#include "asr/kernels/launch.h"

namespace asr::kernels {

struct CheapSide {
  Frames frames;
  const float* logits;  // [batch, frames.time, classes]
  float* peaks;         // [batch, frames.time]: each row's largest
  float* exps;          // e^(logit - peak)
};

/// Node (t, u) has the logits acoustic[t] + linguistic[u], so its normaliser is a dot product of the exps.
struct CheapJoint {
  /// Where the two sides contradict each other so much that the product underflows, this stands in for it.
  static constexpr float least_sum = 1e-30F;

  Lattices lattices;  // not pruned
  Index classes;
  CheapSide acoustic;
  CheapSide linguistic;
  float* sums;  // [nodes]: those products
};

/// Fills the peaks, exps and sums too.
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

/// Gives each frame the band that holds most of the flow, then moves bands as little as a path through them
/// needs.
struct ChooseBands {
  Lattices lattices;  // not pruned
  const Arcs* flows;
  const std::int32_t* widths;  // [batch]: of the bands; frames * (width - 1) is at least the labels
  std::int32_t* starts;        // [batch, time]

  /// The flow that enters the band by a blank and leaves it by one is its blanks' less the label's from
  /// below.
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

  /// After `choose`: the last band reaches the last label, and each band overlaps the next from below.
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

#pragma once

// The geometry of transducer lattices, for host and device code alike.
//
// Node (t, u) has heard t frames and written u labels. Its blank arc leads to (t + 1, u), and its label arc
// to (t, u + 1). Every path starts at (0, 0), and leaves (T - 1, U) by a blank.

#include <algorithm>
#include <cstdint>

#include "asr/core/shape.h"

namespace asr::kernels {

struct Node {
  Index utterance;
  Index time;
  Index position;
};

/// A value for each of a node's two arcs.
struct alignas(8) Arcs {
  float blank;
  float label;
};

/// A batch's nodes, packed with no padding: by utterance, then frame, then position. Each frame keeps
/// `widths[utterance]` neighbouring positions, which are all U + 1 unless the lattice is pruned.
struct Lattices {
  Index batch;
  Index time;     // the padded frames
  Index longest;  // the padded labels
  Index nodes;
  Index blank;
  const std::int32_t* frames;   // [batch]
  const std::int32_t* counts;   // [batch]: of labels
  const std::int32_t* labels;   // [batch, longest]
  const std::int32_t* widths;   // [batch]
  const std::int64_t* offsets;  // [batch + 1]: each utterance's first node
  const std::int32_t* starts;   // [batch, time]: each frame's first position; null for 0
  Index real_frames = 0;        // of all the utterances
  Index real_positions = 0;

  constexpr Index start(Index utterance, Index t) const {
    if (starts == nullptr) return 0;
    const std::int32_t given = starts[(utterance * time) + t];
    return std::max(0, std::min(given, counts[utterance] + 1 - widths[utterance]));
  }
  constexpr Index first_of_frame(Index utterance, Index t) const {
    return offsets[utterance] + (t * widths[utterance]);
  }

  /// -1 for a node outside the lattice or its band.
  constexpr Index index_of(Node node) const {
    if (node.time < 0 || node.time >= frames[node.utterance]) return -1;
    const Index column = node.position - start(node.utterance, node.time);
    return column >= 0 && column < widths[node.utterance] ? first_of_frame(node.utterance, node.time) + column
                                                          : -1;
  }

  constexpr Node node_at(Index index) const {
    Index utterance = 0;
    for (Index end = batch; end - utterance > 1;) {
      const Index middle = (utterance + end) / 2;
      if (offsets[middle] <= index) {
        utterance = middle;
      } else {
        end = middle;
      }
    }
    // One lattice has under 2^31 nodes.
    const auto own = static_cast<std::int32_t>(index - offsets[utterance]);
    const Index t = own / widths[utterance];
    return {utterance, t, start(utterance, t) + (own % widths[utterance])};
  }

  /// The class of the node's label arc, or -1 at the last position, which has none.
  constexpr Index label_of(Node node) const {
    return node.position < counts[node.utterance] ? labels[(node.utterance * longest) + node.position] : -1;
  }

  /// In arrays [batch, time, ...] and [batch, longest + 1, ...].
  constexpr Index frame_row(Node node) const { return (node.utterance * time) + node.time; }
  constexpr Index position_row(Node node) const { return (node.utterance * (longest + 1)) + node.position; }
};

/// What a backward kernel gets from the sweep. With `weights` for a node, its logits' gradient is
/// softmax * (blank + label), less `blank` at the blank and `label` at its label.
struct Upstream {
  const Arcs* flows;     // [nodes]: the probability that the path takes each arc
  const float* dlosses;  // [batch]
  float fast_emit;       // FastEmit's lambda

  constexpr Arcs weights(Index index, Index utterance) const {
    return {dlosses[utterance] * flows[index].blank,
            dlosses[utterance] * flows[index].label * (1 + fast_emit)};
  }
  /// Each frame and each position carries a flow of at least 1, so these are a thousandth or less of what
  /// rounding to f32, or to bf16, does to its gradient.
  static constexpr float least_flow = 1e-10F;
  static constexpr float least_flow_in_bf16 = 1e-6F;
  constexpr bool matters(Index index, float least = least_flow) const {
    return flows[index].blank + flows[index].label > least;
  }
};

}  // namespace asr::kernels

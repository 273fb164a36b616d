#pragma once

// The geometry of transducer (RNN-T) lattices, for both host and device code.
//
// At node (t, u), t frames have been consumed and u labels emitted. Its blank arc leads to (t + 1, u), and
// its label arc to (t, u + 1). Every path starts at (0, 0), and ends with the blank arc of (T - 1, U).

#include <algorithm>
#include <cstdint>

#include "asr/core/shape.h"

namespace asr::kernels {

struct Node {
  Index utterance;
  Index time;
  Index position;
};

/// The padded shape of logits that are [batch, time, positions, classes]. By default they are packed instead.
struct NodePadding {
  Index time = 0;
  Index positions = 0;

  constexpr bool is_padded() const { return positions > 0; }
  constexpr Index row_of(Node node) const {
    return (((node.utterance * time) + node.time) * positions) + node.position;
  }
};

/// One value for each of the two arcs that leave a lattice node.
struct alignas(8) Arcs {
  float blank;
  float label;
};

/// One value for each duration of each node of a token-and-duration transducer (tdt.h). The durations are the
/// last `count` classes of a node's logits, and have their own softmax. An RNN-T has none.
struct NodeDurations {
  static constexpr Index max_count = 16;

  Index count = 0;
  float* values = nullptr;  // [nodes, count]

  constexpr float* of(Index index) const { return values + (index * count); }
};

/// The lattice nodes of a batch, packed without padding: by utterance, then frame, then label position. Each
/// frame keeps `widths[utterance]` consecutive positions, which is all U + 1 unless the lattice is pruned.
struct Lattices {
  Index batch;
  Index time;     // the padded number of frames
  Index longest;  // the padded number of labels
  Index nodes;
  Index blank;
  const std::int32_t* frames;   // [batch]
  const std::int32_t* counts;   // [batch]: each utterance's number of labels
  const std::int32_t* labels;   // [batch, longest]
  const std::int32_t* widths;   // [batch]
  const std::int64_t* offsets;  // [batch + 1]: each utterance's first node
  const std::int32_t* starts;   // [batch, time]: the first label position kept at each frame; null means 0
  Index real_frames = 0;        // the total over all utterances, without padding
  Index real_positions = 0;

  constexpr Index start(Index utterance, Index t) const {
    if (starts == nullptr) return 0;
    const std::int32_t given = starts[(utterance * time) + t];
    return std::max(0, std::min(given, counts[utterance] + 1 - widths[utterance]));
  }
  constexpr Index first_of_frame(Index utterance, Index t) const {
    return offsets[utterance] + (t * widths[utterance]);
  }

  /// The packed index of a node, or -1 if it is outside the lattice or its pruning band.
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
    // 32-bit division is enough, since one lattice has fewer than 2^31 nodes.
    const auto own = static_cast<std::int32_t>(index - offsets[utterance]);
    const Index t = own / widths[utterance];
    return {utterance, t, start(utterance, t) + (own % widths[utterance])};
  }

  /// The class of the node's label arc, or -1 at the last position, which has none.
  constexpr Index label_of(Node node) const {
    return node.position < counts[node.utterance] ? labels[(node.utterance * longest) + node.position] : -1;
  }

  /// A node's row in the encoder's output [batch, time, ...], and in the predictor's [batch, longest + 1,
  /// ...].
  constexpr Index frame_row(Node node) const { return (node.utterance * time) + node.time; }
  constexpr Index position_row(Node node) const { return (node.utterance * (longest + 1)) + node.position; }
};

/// What a transducer's backward kernel gets from the forward-backward algorithm. With a node's `weights`, the
/// gradient of its logits is softmax * (blank + label), minus `blank` at the blank class and minus `label` at
/// the node's label.
struct Upstream {
  const Arcs* flows;           // [nodes]: each arc's posterior (occupation) probability, called its flow
  const float* dlosses;        // [batch]
  float fast_emit;             // FastEmit's lambda
  NodeDurations ddurations{};  // the gradient of each loss with respect to the durations' logits

  constexpr Arcs weights(Index index, Index utterance) const {
    return {dlosses[utterance] * flows[index].blank,
            dlosses[utterance] * flows[index].label * (1 + fast_emit)};
  }
  /// The backward pass skips nodes whose posterior is below these thresholds. The posteriors of each frame
  /// and each label position sum to at least 1, so skipping costs at most a thousandth of the error of
  /// rounding the gradient to f32, or to bf16.
  static constexpr float least_flow = 1e-10F;
  static constexpr float least_flow_in_bf16 = 1e-6F;
  constexpr bool matters(Index index, float least = least_flow) const {
    return flows[index].blank + flows[index].label > least;
  }
};

}  // namespace asr::kernels
